// The connection behind a Socket.
#pragma once

#include <list>

#include <fibloop/io/basic_stream.hpp>
#include <fibloop/websocket/frames.hpp>
#include <fibloop/websocket/websocket.hpp>

namespace fibloop::websocket::detail {

enum CloseCode { normal = 1000, going_away = 1001, internal_error = 1011 };

/// What a server's connections share.
struct Hub {
  using Peers = std::list<std::shared_ptr<Peer>>;

  void remove(Peers::iterator place);

  Options options;
  Peers peers;  // Each stays until it has closed and its task has ended.
  std::list<Deferred<>> drained;
  bool draining = false;
};

class Peer final : public BasicStream, public std::enable_shared_from_this<Peer> {
 public:
  Peer(std::shared_ptr<Hub> hub, Connection connection);

  /// Joins the hub. `early` is what came with the handshake.
  void start(const Promise<>& task, std::string_view early);

  Promise<std::optional<Message>> receive();
  Promise<bool> send(Opcode opcode, std::string_view payload);

  /// Sends a close frame now, and drops the messages that wait.
  void close_with(std::string_view payload);
  /// Sends it once the task asks for a message and there is none, so that its answers go first.
  void close_when_idle(std::string payload);
  /// For a hub that has dropped it: closes with no handshake, and cancels the task.
  void abort();

 private:
  void handle_data(std::string_view bytes) override;
  void handle_end() override;
  void handle_drain() override;
  void handle_close() override;

  void write_frame(Opcode opcode, std::string_view payload);
  void send_close(std::string_view payload);
  void proceed();
  void check_every(Delay interval);
  void check_health();
  void leave_if_done();

  std::shared_ptr<Hub> hub_;
  std::optional<Hub::Peers::iterator> place_;
  Decoder decoder_;
  std::list<Message> inbox_;  // The messages of at most one read.
  std::optional<Deferred<std::optional<Message>>> reader_;
  std::optional<Deferred<bool>> room_;
  std::optional<std::string> due_close_;
  Promise<> task_;
  Handle timer_;
  std::size_t queued_before_ = 0;
  bool listens_ = false;  // Whether the task has ever asked for a message.
  bool heard_ = false;
  bool pinged_ = false;
  bool close_sent_ = false;
  bool input_over_ = false;
  bool gone_ = false;
};

}  // namespace fibloop::websocket::detail
