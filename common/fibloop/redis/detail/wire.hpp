// One open connection. The server answers in order, so a queue pairs replies with commands.
#pragma once

#include <deque>

#include <fibloop/io/basic_stream.hpp>
#include <fibloop/redis/client.hpp>
#include <fibloop/redis/detail/reader.hpp>

namespace fibloop::redis::detail {

enum class Use { shared, blocking, subscription };

/// Takes what a server sends to a subscriber without being asked.
class PushHandler {
 public:
  virtual ~PushHandler() = default;
  /// It may move from the push. If it throws, the connection is lost.
  virtual void handle_push(Reply& push) = 0;
  virtual void handle_loss(const std::string& cause) = 0;
};

/// However it ends, the commands that it has not answered fail with ConnectionLost.
class Wire final : public BasicStream {
 public:
  Wire(Connection connection, const Options& options, Use use);
  ~Wire() override { fail_waiting("it was closed"); }

  void send(std::string_view bytes, Deferred<Reply>&& reply);

  /// Closes it, and tells the unanswered commands why.
  void lose(const std::string& cause);

  /// False if it has closed, or the server has and the loop has yet to notice.
  bool usable() const;
  std::size_t waiting() const { return waiting_.size(); }

  /// Whether somebody waits for a push. If so, it reads on after a pause, and keeps the loop going.
  void expect_push(bool expected);

  Promise<Reply> id;  ///< The server's number for a blocking connection.
  PushHandler* push_handler = nullptr;

 private:
  void handle_data(std::string_view bytes) override;
  void handle_end() override { lose("the server closed it"); }
  void handle_error(std::exception_ptr error) override { lose(message_of(error)); }
  void handle_idle() override;

  void keep_loop_going_if_needed() { read_in_background(waiting_.empty() && !push_expected_); }
  void fail_waiting(const std::string& cause);

  Reader replies_;
  std::deque<Deferred<Reply>> waiting_;  // A cancelled command stays, and its reply is dropped.
  Handle under_way_;
  bool blocking_;
  bool push_expected_ = false;
};

/// Sends one of the client's own commands on a Wire or a ConnectionManager.
Promise<Reply> ask_with(auto& line, std::span<const Word> words) {
  std::string buffer;
  const std::string_view bytes = encode(words, buffer);
  return make_promise<Reply>([&](Deferred<Reply>& reply) { line.send(bytes, std::move(reply)); });
}

Promise<Reply> ask(auto& line, const auto&... words) {
  return ask_with(line, std::array{Word(words)...});
}

}  // namespace fibloop::redis::detail
