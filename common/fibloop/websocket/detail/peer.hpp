// The connection behind a Socket: it carries messages between a client and its task, and closes.
#pragma once

#include <list>

#include <fibloop/async/event.hpp>
#include <fibloop/async/wait_group.hpp>
#include <fibloop/io/basic_stream.hpp>
#include <fibloop/loop/thread_check.hpp>
#include <fibloop/websocket/detail/decoder.hpp>
#include <fibloop/websocket/detail/inbox.hpp>

namespace fibloop::websocket::detail {

/// Starts a connection's task.
using Talk = Function<Promise<>(Socket)>;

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

/// A connection ends in up to three steps. First a close is *due*: the client has sent its own, or
/// the server shuts down. Once the task has dealt with the messages that came before, the close is
/// *sent*. Once both sides have sent theirs, the stream is *closed*.
class Peer final : public BasicStream, public std::enable_shared_from_this<Peer> {
 public:
  Peer(std::shared_ptr<ServerState> server, Connection connection);

  /// Joins the server. `early` is what came with the handshake.
  void start(Talk talk, std::string_view early);

  // For Socket.
  void require_servers_thread() const { server_->thread.require("a WebSocket"); }
  Promise<std::optional<Message>> receive();
  Promise<bool> send(const Outgoing& message);
  /// Like `send`, for a caller that will not wait.
  void queue(const Outgoing& message);
  Promise<> departure() { return ending().departed.wait(); }
  /// Only after the departure.
  CloseStatus close_status() const { return ending_->status; }
  /// Sends a close frame now, and drops the messages that wait.
  void close_with(int code, std::string_view reason = {});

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

  /// All that a connection needs only as it ends, or once somebody waits for that.
  struct Ending {
    Event departed;
    CloseStatus status;
    Handle task_timer;
    std::size_t unread_at_shutdown = 0;
  };

  void run_task(std::unique_ptr<Talk> talk);
  void end_task(const Outcome<void>& outcome);

  void handle_data(std::string_view bytes) override;
  void handle_end() override;
  void handle_drain() override;
  void handle_error(std::exception_ptr error) override;
  void handle_close() override;

  void proceed();
  Promise<std::optional<Message>> wait_for_message();
  void handle_frame(Frame&& frame);
  template <typename From>
  void deliver(From&& message);
  Promise<bool> wait_for_room();
  void drop_if_it_still_lags();
  void write_message(const Outgoing& message);
  void write_frame(const Outgoing& frame);
  void note_answer();
  bool can_send() const { return writable() && !close_sent_; }
  bool lags() const { return queued() > server_->options.max_queued + largest_queued_; }

  Ending& ending();
  void note_departure(CloseStatus status);
  void end_input(int code_to_send, CloseStatus status);
  void drop(std::string reason);
  bool close_is_ready() const;
  void send_close(int code, std::string_view reason = {});
  bool aborted() const { return !position_; }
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

  // To the client. All senders share one wait, or those that do not wait would pile up promises.
  std::optional<Deferred<bool>> room_;
  std::size_t largest_queued_ = 0;  // The largest message since nothing was queued.

  // Silence.
  Handle idle_timer_;
  TimePoint last_activity_;
  Handle client_timer_;
  std::size_t written_since_check_ = 0;
  std::size_t unsent_at_check_ = 0;
  bool heard_ = false;
  bool pinged_ = false;

  // The task.
  bool got_a_message_ = false;
  Task task_state_ = Task::never_asked;
  Promise<> task_;

  // The end.
  std::unique_ptr<Ending> ending_;
  std::optional<int> due_close_;  // Its code.
  bool input_over_ = false;
  bool close_sent_ = false;
  bool gone_ = false;
};

}  // namespace fibloop::websocket::detail
