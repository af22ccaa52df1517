#include <fibloop/websocket/detail/peer.hpp>

namespace fibloop::websocket::detail {
namespace {

using Cause = CloseStatus::Cause;
using Payload =
    std::basic_string<char, std::char_traits<char>, fibloop::detail::RecyclingAllocator<char>>;

// Reading stops once this much input has piled up behind a busy task.
constexpr std::size_t most_piled_up = std::size_t{16} * 1024;
constexpr std::chrono::milliseconds between_looks{250};

constexpr const char* no_answer = "the client did not answer our close within close_limit";

}  // namespace

void ServerState::abort() {
  for (const std::shared_ptr<Peer>& peer : std::exchange(peers, {})) peer->abort();
}

Peer::Peer(std::shared_ptr<ServerState> server, Connection connection)
    : BasicStream(std::move(connection)),
      server_(std::move(server)),
      decoder_(server_->options.max_message) {
  lift_hard_cap();  // One message may have any size; `send` bounds what piles up.
  fail_on_reset();
}

void Peer::start(Talk talk, std::string_view early) {
  position_ = server_->peers.insert(server_->peers.end(), shared_from_this());
  server_->unfinished.add();
  task_ = resolved().then(
      [self = shared_from_this(), talk = std::make_unique<Talk>(std::move(talk))]() mutable {
        self->run_task(std::move(talk));
      });
  last_activity_ = Loop::current().now();
  if (has_idle_limit()) {
    message_timer_ =
        Loop::current().after(server_->options.idle_limit, [this] { check_idleness(); });
  }
  set_idle_limit(server_->options.ping_interval);

  early.empty() ? proceed() : handle_data(early);
  if (server_->shutting_down) shut_down();
}

// `spawn` could start the task, but would cost every idle connection the memory of one more state.
void Peer::run_task(std::unique_ptr<Talk> talk) {
  if (aborted()) return end_task({.error = cancellation()});
  try {
    const Promise<> task = (*talk)(Socket(shared_from_this()));
    // A coroutine's frame only points to its lambda's captures, so `talk` stays until the end.
    task_ = task.on_settled([self = shared_from_this(), talk = std::move(talk)](
                                const Outcome<void>& outcome) { self->end_task(outcome); });
  } catch (...) {
    return end_task({.error = std::current_exception()});
  }
  if (aborted()) task_.cancel();
}

void Peer::end_task(const Outcome<void>& outcome) {
  if (outcome.error) log_error(outcome.error, "a WebSocket's task");
  task_ = {};
  close_with(outcome.ok() ? due_close_.value_or(normal) : internal_error);
  leave_if_finished();
}

// Messages

Operation<std::optional<Message>> Peer::receive() {
  if (inbox_.empty() && std::exchange(task_was_busy_, false)) note_activity();
  return receivers_.operation<std::optional<Message>>([this] { return try_receive(); });
}

std::optional<std::optional<Message>> Peer::try_receive() {
  if (!receivers_.empty()) throw std::logic_error("two tasks read one socket at once");
  std::optional<std::optional<Message>> result;
  if (!inbox_.empty()) {
    result.emplace(std::move(inbox_.front()));
    inbox_.pop_front();
    task_was_busy_ = true;
    if (due_close_ || gone_) restart_deadline();
  } else {
    send_close_if_due();
    if (!can_send()) {
      result.emplace();
      ending().task_knows = true;
      ending_->deadline = {};
    }
  }
  if (inbox_.empty()) update_reading();
  return result;
}

// A send waits for room, and only then queues its message. But sends that nobody awaits would pile
// up in the line, so once they are enough to count as lag, they are all queued.
Operation<bool> Peer::send(Opcode opcode, std::string_view payload) {
  if (senders_.size() == 0) held_back_ = 0;
  if (held_back_ > server_->options.max_queued) queue_waiting_sends();
  held_back_ += payload.size() + sizeof(Outgoing);
  return senders_.operation<bool>([this, opcode, kept = Payload(payload)]() -> std::optional<bool> {
    if (full() && can_send() && !overfilling_) return std::nullopt;
    write_message({opcode, kept});
    return can_send();
  });
}

void Peer::queue_waiting_sends() {
  overfilling_ = true;
  senders_.retry();
  overfilling_ = false;
  held_back_ = 0;
}

void Peer::queue(const Outgoing& message) {
  queue_waiting_sends();
  write_message(message);
}

void Peer::write_message(const Outgoing& message) {
  if (lags()) drop_if_it_still_lags();
  // One large message is not the client's fault, so it does not count as lag.
  largest_queued_ = std::max(queued() > 0 ? largest_queued_ : 0, message.payload().size());
  write_frame(message);
  if (has_idle_limit()) note_activity();
}

[[gnu::cold]] void Peer::drop_if_it_still_lags() {
  flush();
  if (!can_send() || !lags()) return;
  const std::length_error lag("the client lagged by more than max_queued");
  const std::string where = "the WebSocket of " + peer_address().to_string() + ", which is dropped";
  drop(lag.what());
  log_error(std::make_exception_ptr(lag), where);
}

void Peer::write_frame(const Outgoing& frame) {
  if (!close_sent_) write(frame.head(), frame.payload());
}

void Peer::handle_data(std::string_view bytes) {
  pinged_ = false;
  piled_up_ += bytes.size();
  const std::size_t size = bytes.size();
  try {
    while (!input_over_ && !bytes.empty()) {
      if (const std::optional<WholeMessage> message = decoder_.next_if_whole(bytes)) {
        deliver(*message);
      } else if (std::optional<Frame> frame = decoder_.next(bytes)) {
        handle_frame(std::move(*frame));
      }
    }
  } catch (const Fault& fault) {
    end_input(fault.code, {Cause::protocol_error, fault.code, fault.what});
  }
  if (ending_ && ending_->cut_off) ending_->cut_off->note_read(size);
  if (close_sent_) limit_wait_for_answer();
  proceed();
}

void Peer::handle_frame(Frame&& frame) {
  if (frame.opcode == Opcode::ping) {
    write_frame({Opcode::pong, frame.payload});
  } else if (frame.opcode == Opcode::close) {
    const int code = code_in_close(frame.payload);
    end_input(code, {Cause::closed, code, frame.payload.erase(0, 2)});
  } else if (frame.opcode != Opcode::pong) {
    deliver(Message{std::move(frame.payload), frame.opcode == Opcode::binary});
  }
}

template <typename From>
void Peer::deliver(From&& message) {
  if (close_sent_ || (ending_ && ending_->cut_off && ending_->cut_off->is_reached())) return;
  inbox_.emplace_back(std::forward<From>(message));
  got_a_message_ = true;
}

/// Does all that can be done now. Every event ends here.
void Peer::proceed() {
  if (!got_a_message_) send_close_if_due();  // Otherwise `receive` does, when none is left.
  receivers_.retry();
  senders_.retry();
  update_reading();
}

void Peer::update_reading() {
  // Reading goes on behind a busy task, for a while, so that a ping or a close is noticed. It stops
  // for a client that lags, or its pings would pile up pongs.
  if (inbox_.empty()) piled_up_ = 0;
  const bool has_room = close_sent_ || (piled_up_ < most_piled_up && !(full() && lags()));
  if (input_over_ && close_sent_) {
    end(patience());
  } else if (input_over_ || !has_room) {
    pause();
    if (!input_over_) look_out_for_the_end();
  } else {
    resume();
    if (ending_) ending_->look_out = {};
  }
}

/// While reading is paused, nothing tells of a client that has left.
void Peer::look_out_for_the_end() {
  if (closed() || ending().look_out.active()) return;
  ending_->look_out = Loop::current().every(between_looks, [this] {
    if (closed() || os::end_has_arrived(transport()->number())) ending_->departed.set();
  });
  ending_->look_out.set_background();
}

// Closing

Peer::Ending& Peer::ending() {
  if (!ending_) ending_ = std::make_unique<Ending>();
  return *ending_;
}

/// The first status stands.
void Peer::note_departure(CloseStatus status) {
  if (ending().has_status.is_set()) return;
  ending_->status = std::move(status);
  ending_->has_status.set();
  ending_->departed.set();
}

void Peer::handle_end() {
  end_input(going_away, {.reason = "the client ended the connection without a close"});
  proceed();
}

void Peer::handle_error(std::exception_ptr error) {
  server_->note_error(error);
  note_departure({.reason = message_of(error)});
}

void Peer::drop(std::string reason) {
  note_departure({.reason = std::move(reason)});
  close();
}

void Peer::end_input(int code_to_send, CloseStatus status) {
  input_over_ = true;
  due_close_ = code_to_send;
  note_departure(std::move(status));
  if (!ending_->deadline.active()) restart_deadline();
}

void Peer::shut_down() {
  if (can_send() && !due_close_) {
    due_close_ = going_away;
    ending().cut_off.emplace(transport()->number());
    restart_deadline();
  }
  proceed();
}

/// A shutdown first reads the messages that had reached the kernel.
void Peer::send_close_if_due() {
  if (!due_close_ || !can_send()) return;
  const bool more_to_read = !input_over_ && ending_->cut_off->leaves_input();
  if (!more_to_read) send_close(*due_close_);
}

void Peer::close_with(int code, std::string_view reason) {
  inbox_.clear();
  send_close(code, reason);
  proceed();
}

void Peer::send_close(int code, std::string_view reason) {
  queue_waiting_sends();
  if (!can_send()) return;
  write_frame({Opcode::close, close_payload(code, reason)});
  close_sent_ = true;
  flush();
  set_idle_limit(patience());
}

/// TCP shows a slow reader's progress only now and then, so one that is behind needs longer.
Delay Peer::patience() const {
  const Delay limit = server_->options.close_limit;
  return owes_output() ? std::max(limit, Delay(default_patience)) : limit;
}

void Peer::handle_close() {
  if (std::exchange(gone_, true)) return;
  message_timer_ = {};
  ending().answer_deadline = {};
  ending_->look_out = {};
  note_departure({.reason = "the connection has closed"});
  proceed();
  if (!ending_->deadline.active()) restart_deadline();
  leave_if_finished();
}

void Peer::abort() {
  position_.reset();
  drop("the server was destroyed, or its shutdown was cancelled");
  task_.cancel();
  handle_close();  // The loop would call it too, but only if something still holds this peer.
}

void Peer::leave_if_finished() {
  if (!gone_ || task_.pending()) return;
  ending().deadline = {};
  const std::shared_ptr<ServerState> server = server_;  // Erasing may destroy this peer.
  if (position_) server->peers.erase(*std::exchange(position_, std::nullopt));
  server->unfinished.done();
}

// Time limits

void Peer::restart_deadline() {
  if (!task_.pending() || ending().task_knows) return;
  ending_->deadline =
      Loop::current().after(server_->options.close_limit, [this] { give_up_on_task(); });
}

void Peer::give_up_on_task() {
  if (!inbox_.empty()) {
    log_error(
        std::make_exception_ptr(TimedOut(fmt::format(
            "it was cancelled at the close_limit, with {} of its messages unread", inbox_.size()))),
        "a WebSocket's task");
  }
  ending_->task_knows = true;  // Its clean-up is not to be cancelled again.
  task_.cancel();
  close_with(due_close_.value_or(going_away));
}

// Input restarts the stream's idle limit, so that cannot end a client that keeps sending.
void Peer::limit_wait_for_answer() {
  if (input_over_ || ending().answer_deadline.active()) return;
  ending_->answer_deadline = Loop::current().after(patience(), [this] {
    end_input(going_away, {.reason = no_answer});
    proceed();
  });
}

bool Peer::has_idle_limit() const { return server_->options.idle_limit < Delay(Duration::max()); }

void Peer::note_activity() {
  if (has_idle_limit()) last_activity_ = Loop::current().now();
}

void Peer::check_idleness() {
  Loop& loop = Loop::current();
  if (!can_send()) return;
  const bool busy =
      !receivers_.has_waiter() || queued() > 0 || os::unread_bytes(transport()->number()) > 0;
  if (busy) last_activity_ = loop.now();
  const TimePoint deadline = last_activity_ + server_->options.idle_limit.value;
  if (!busy && deadline <= loop.now()) return close_with(going_away);
  message_timer_ = loop.at(deadline, [this] { check_idleness(); });
}

void Peer::handle_idle() {
  if (close_sent_ && owes_output()) return BasicStream::handle_idle();
  if (close_sent_) return drop(no_answer);
  // If its pong might be among unread input, that is our own doing.
  const bool we_are_behind = queued() == 0 && os::unread_bytes(transport()->number()) > 0;
  if (std::exchange(pinged_, true) && !we_are_behind)
    return drop("the client did not answer a ping");
  write_frame({Opcode::ping, ""});
}

}  // namespace fibloop::websocket::detail
