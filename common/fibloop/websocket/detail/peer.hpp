// The connection behind a Socket: it carries messages between a client and its task, and closes.
#pragma once

#include <list>

#include <fibloop/async/event.hpp>
#include <fibloop/async/operation_queue.hpp>
#include <fibloop/http/detail/input_cut_off.hpp>
#include <fibloop/http/detail/server_base.hpp>
#include <fibloop/io/basic_stream.hpp>
#include <fibloop/websocket/detail/decoder.hpp>

namespace fibloop::websocket::detail {

/// Starts a connection's task.
using Talk = Function<Promise<>(Socket)>;

/// What a server's connections share.
struct ServerState final : http::detail::ServerBase {
  using Peers = std::list<std::shared_ptr<Peer>>;

  void abort() override;

  Options options;
  Peers peers;  // Each stays, and is unfinished, until it has closed and its task has ended.
};

/// A connection ends in up to three steps. First a close is *due*: the client has sent its own, or
/// the server shuts down. Once the task has dealt with the messages that came before, the close is
/// *sent*. Once both sides have sent theirs, the stream is *closed*.
///
/// From the first step on, the task has a deadline: see `Options::close_limit`.
class Peer final : public BasicStream, public std::enable_shared_from_this<Peer> {
 public:
  Peer(std::shared_ptr<ServerState> server, Connection connection);

  /// Joins the server. `early` is what came with the handshake.
  void start(Talk talk, std::string_view early);

  // For Socket.
  void require_servers_thread() const { server_->thread.require("a WebSocket"); }
  Operation<std::optional<Message>> receive();
  Operation<bool> send(Opcode opcode, std::string_view payload);
  /// Like `send`, for a caller that will not wait.
  void queue(const Outgoing& message);
  Promise<> departure() { return ending().departed.wait(); }
  Promise<CloseStatus> close_status() {
    return ending().has_status.wait().then(
        [self = shared_from_this()] { return self->ending_->status; });
  }
  /// Sends a close frame now, and drops the messages that wait.
  void close_with(int code, std::string_view reason = {});

  // For Server.
  void shut_down();
  /// Closes with no handshake, and cancels the task. The server has taken it off its list.
  void abort();

 private:
  /// All that a connection needs only as it ends, or once somebody waits for that.
  struct Ending {
    Event departed;
    Event has_status;  // Set later than that, if unread messages lie before the close.
    CloseStatus status;
    Handle look_out;
    Handle deadline;
    Handle answer_deadline;  // For a client that goes on sending after our close.
    std::optional<http::detail::InputCutOff> cut_off;  // Only for a shutdown.
    bool task_knows = false;  // `receive` or a cancellation has told the task of the end.
  };

  void run_task(std::unique_ptr<Talk> talk);
  void end_task(const Outcome<void>& outcome);

  void handle_data(std::string_view bytes) override;
  void handle_end() override;
  void handle_drain() override { proceed(); }
  void handle_idle() override;
  void handle_error(std::exception_ptr error) override;
  void handle_close() override;

  void proceed();
  void update_reading();
  void look_out_for_the_end();
  std::optional<std::optional<Message>> try_receive();
  void handle_frame(Frame&& frame);
  template <typename From>
  void deliver(From&& message);
  void queue_waiting_sends();
  void write_message(const Outgoing& message);
  void drop_if_it_still_lags();
  void write_frame(const Outgoing& frame);
  bool can_send() const { return writable() && !close_sent_; }
  bool lags() const { return queued() > server_->options.max_queued + largest_queued_; }

  Ending& ending();
  void note_departure(CloseStatus status);
  void end_input(int code_to_send, CloseStatus status);
  void drop(std::string reason);
  void send_close_if_due();
  void send_close(int code, std::string_view reason = {});
  Delay patience() const;
  bool aborted() const { return !position_; }
  void leave_if_finished();

  void restart_deadline();
  void give_up_on_task();
  void limit_wait_for_answer();
  bool has_idle_limit() const;
  void note_activity();
  void check_idleness();

  std::shared_ptr<ServerState> server_;
  std::optional<ServerState::Peers::iterator> position_;
  Promise<> task_;

  // From the client.
  OperationQueue receivers_{{"a WebSocket message"}};
  Decoder decoder_;
  std::list<Message, fibloop::detail::RecyclingAllocator<Message>> inbox_;
  std::size_t piled_up_ = 0;  // Bytes read since the inbox was last empty.

  // To the client.
  OperationQueue senders_{{"room to send on a WebSocket"}};
  std::size_t held_back_ = 0;       // Bytes of the sends since none was waiting.
  std::size_t largest_queued_ = 0;  // The largest message since nothing was queued.

  // For `Options::idle_limit`, which counts only messages. The stream's own limit is for pings.
  Handle message_timer_;
  TimePoint last_activity_;

  std::unique_ptr<Ending> ending_;
  std::optional<int> due_close_;  // Its code.
  bool got_a_message_ = false;
  bool task_was_busy_ = true;  // It has started or got a message since it last waited.
  bool overfilling_ = false;   // True during `queue_waiting_sends`.
  bool pinged_ = false;
  bool input_over_ = false;
  bool close_sent_ = false;
  bool gone_ = false;
};

}  // namespace fibloop::websocket::detail
