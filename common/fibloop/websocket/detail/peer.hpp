// The connection behind a Socket: it carries messages between a client and its task, and closes.
#pragma once

#include <list>
#include <vector>

#include <fibloop/async/event.hpp>
#include <fibloop/async/wait_group.hpp>
#include <fibloop/async/wait_queue.hpp>
#include <fibloop/io/basic_stream.hpp>
#include <fibloop/loop/thread_check.hpp>
#include <fibloop/websocket/detail/frames.hpp>
#include <fibloop/websocket/websocket.hpp>

namespace fibloop::websocket::detail {

/// What a server's connections share.
struct ServerState {
  using Peers = std::list<std::shared_ptr<Peer>>;

  Options options;
  ThreadCheck thread;
  Peers peers;           // Each stays until it has closed and its task has ended.
  WaitGroup unfinished;  // Counts those.
  Promise<bool> has_room = resolved(true);  // What most sends give, made once.
  bool shutting_down = false;
};

/// Messages that wait for the task. Unlike a deque it holds no memory while it is empty, and
/// unlike a list it does not allocate for each message.
class Inbox {
 public:
  bool empty() const { return messages_.empty(); }

  void push(Message&& message) {
    if (empty()) messages_.reserve(16);
    messages_.push_back(std::move(message));
  }

  Message pop() {
    Message first = std::move(messages_[taken_++]);
    if (taken_ == messages_.size()) clear();
    return first;
  }

  void clear() { *this = Inbox(); }

 private:
  std::vector<Message> messages_;
  std::size_t taken_ = 0;
};

/// A connection ends in up to three steps. First a close is *due*: the client has sent its own, or
/// the server shuts down. Once the task has dealt with the messages that came before, the close is
/// *sent*. Once both sides have sent theirs, the stream is *closed*.
class Peer final : public BasicStream, public std::enable_shared_from_this<Peer> {
 public:
  Peer(std::shared_ptr<ServerState> server, Connection connection);

  /// Joins the server. `early` is what came with the handshake.
  void start(const Promise<>& task, std::string_view early);

  // For Socket.
  void require_servers_thread() const { server_->thread.require("a WebSocket"); }
  Promise<std::optional<Message>> receive();
  Promise<bool> send(Opcode opcode, std::string_view payload);
  Promise<> departure() { return departed_.wait(); }
  /// Sends a close frame now, and drops the messages that wait.
  void close_with(std::string_view payload);

  // For Server.
  void shut_down();
  /// Closes with no handshake, and cancels the task. The server has taken it off its list.
  void abort();

 private:
  /// What the task's calls have shown of it.
  enum class Task : std::uint8_t {
    never_asked,   // It has not called `receive`.
    owes_answer,   // It has taken a message, and has not yet answered or asked again.
    owes_nothing,  // It has done one of those.
    knows_the_end  // `receive` has told it that the connection is over.
  };

  void handle_data(std::string_view bytes) override;
  void handle_end() override;
  void handle_drain() override;
  void handle_close() override;

  void proceed();
  void deliver(Message&& message);
  Message take_message();
  void write_frame(Opcode opcode, std::string_view payload);
  bool can_send() const { return writable() && !close_sent_; }
  bool lags() const { return queued() > server_->options.max_queued + largest_queued_; }

  void end_input(std::string close_payload);
  bool close_is_ready() const;
  void send_close(std::string_view payload);
  void leave_if_finished();

  void note_task(Task state);
  void limit_task();
  bool has_idle_limit() const;
  void note_activity();
  void check_idleness();
  void check_client_every(Delay interval);
  void check_client();
  bool client_took_some();

  std::shared_ptr<ServerState> server_;
  std::optional<ServerState::Peers::iterator> position_;

  // From the client.
  Decoder decoder_;
  Inbox inbox_;
  std::size_t piled_up_ = 0;  // Bytes read since the inbox was last empty.
  WaitQueue<std::optional<Message>> receivers_{{"a WebSocket message"}};
  bool got_a_message_ = false;

  // To the client.
  WaitQueue<bool> senders_{{"room to send on a WebSocket"}};
  Promise<bool> room_;  // Their one wait, shared, or a broadcast would pile up a wait a message.
  std::size_t largest_queued_ = 0;  // The largest message since nothing was queued.

  // The task.
  Promise<> task_;
  Task task_state_ = Task::never_asked;
  Handle task_timer_;

  // Silence.
  Handle idle_timer_;
  TimePoint last_activity_;
  Handle client_timer_;
  std::size_t written_since_check_ = 0;
  std::size_t unsent_at_check_ = 0;
  bool heard_ = false;
  bool pinged_ = false;

  // The end.
  std::optional<std::string> due_close_;
  std::size_t unread_at_shutdown_ = 0;
  Event departed_;
  bool input_over_ = false;
  bool close_sent_ = false;
  bool gone_ = false;
};

}  // namespace fibloop::websocket::detail
