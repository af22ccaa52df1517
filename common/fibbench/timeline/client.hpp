// A client of a recorded server, with a lane that tells what it does and sees. Nothing here waits.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <fibbench/driver/connection.hpp>
#include <fibbench/timeline/recorder.hpp>

namespace bench::timeline {

/// A failure of its connection ends it, and shows in its lane.
class Client {
 public:
  /// Connects.
  explicit Client(Recorder& recorder);

  const std::string& name() const { return name_; }
  bool connected() const { return connection_.has_value(); }
  bool unanswered() const { return owed_ > 0; }
  bool reading() const { return reading_; }
  bool has_unsent() const { return !unsent_.empty(); }

  /// Sends the requests in one piece.
  void ask(const std::vector<int>& numbers);
  /// Sends whole lines or parts of them, as someone types them.
  void send(std::string_view bytes);
  /// Says that no more will come, and stays for the replies.
  void finish();
  /// Asks for more replies than the buffers hold, and reads none until `read_again`.
  void stop_reading();
  void read_again();
  void leave();
  /// Leaves with a reset, as a program that crashes does.
  void crash();

  /// Sends what is unsent, and returns the replies that have come.
  std::string exchange();

 private:
  void expect(std::size_t replies, std::string_view how);
  void receive(const std::string& reply);
  void tell(std::string_view what);
  void end(std::string_view how);

  Recorder& recorder_;
  std::int64_t lane_ = recorder_.recording().add_client();
  std::string name_ = Recording::client_name(lane_);
  std::optional<Connection> connection_;
  std::string unsent_;
  std::string line_;  // What it has sent since its last newline.
  std::size_t owed_ = 0;
  std::size_t received_ = 0;  // Replies that its lane has not told of.
  bool reading_ = true;
  bool finished_ = false;
};

}  // namespace bench::timeline
