#include <fibloop/websocket/detail/peer.hpp>

#include <fibloop/http/detail/kernel_queues.hpp>

namespace fibloop::websocket::detail {
namespace {

using Cause = CloseStatus::Cause;
using http::detail::unread_in_kernel;
using http::detail::unsent_in_kernel;

// Reading stops once this much input has piled up behind a busy task.
constexpr std::size_t most_piled_up = std::size_t{16} * 1024;

}  // namespace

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
    idle_timer_ = Loop::current().after(server_->options.idle_limit, [this] { check_idleness(); });
  }
  check_client_every(server_->options.ping_interval);

  early.empty() ? proceed() : handle_data(early);
  if (server_->shutting_down) shut_down();
}

// `spawn` would do this, but its state would be a sixth of what an idle connection costs.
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
  if (outcome.error) report_unobserved(outcome.error);
  task_ = {};
  close_with(outcome.ok() ? due_close_.value_or(normal) : internal_error);
  leave_if_finished();
}

// Messages

Promise<std::optional<Message>> Peer::receive() {
  if (inbox_.empty()) return wait_for_message();
  note_task(Task::owes_nothing);  // For the message before, whose time limit ends here.
  note_task(Task::owes_answer);
  Promise<std::optional<Message>> message = inbox_.take();
  if (inbox_.empty()) proceed();
  return message;
}

[[gnu::noinline]] Promise<std::optional<Message>> Peer::wait_for_message() {
  if (inbox_.has_receiver()) throw std::logic_error("two tasks read one socket at once");
  note_task(Task::owes_nothing);
  note_activity();
  Promise<std::optional<Message>> message = inbox_.wait();
  proceed();
  return message;
}

Promise<bool> Peer::send(const Outgoing& message) {
  write_message(message);
  if (!can_send() || full()) return wait_for_room();
  note_answer();
  return server_->has_room;
}

[[gnu::cold]] Promise<bool> Peer::wait_for_room() {
  if (!can_send()) {
    note_answer();
    return resolved(false);
  }
  if (!room_ || !room_->pending()) room_.emplace(WaitReason{"room to send on a WebSocket"});
  return room_->promise();
}

void Peer::queue(const Outgoing& message) {
  write_message(message);
  note_answer();
}

void Peer::write_message(const Outgoing& message) {
  if (lags()) drop_if_it_still_lags();
  // One large message is not the client's fault, so it does not count as lag.
  largest_queued_ = std::max(queued() > 0 ? largest_queued_ : 0, message.payload().size());
  write_frame(message);
  if (has_idle_limit() && inbox_.has_receiver()) note_activity();
}

[[gnu::cold]] void Peer::drop_if_it_still_lags() {
  flush();
  if (can_send() && lags()) drop("the client lagged by more than max_queued");
}

void Peer::write_frame(const Outgoing& frame) {
  if (close_sent_) return;
  write(frame.head(), frame.payload());
  written_since_check_ += frame.head().size() + frame.payload().size();
}

void Peer::handle_data(std::string_view bytes) {
  heard_ = true;
  piled_up_ += bytes.size();
  if (ending_) ending_->unread_at_shutdown -= std::min(ending_->unread_at_shutdown, bytes.size());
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
  if (close_sent_) return;
  const bool taken_at_once = inbox_.has_receiver();
  inbox_.push(std::forward<From>(message));
  got_a_message_ = true;
  if (taken_at_once) note_task(Task::owes_answer);
}

void Peer::handle_drain() {
  if (room_ && room_->pending()) {
    note_answer();
    room_->resolve(true);
  }
  room_.reset();
  proceed();
}

/// Does all that can be done now. Every event ends here.
void Peer::proceed() {
  if (close_is_ready()) send_close(*due_close_);
  if (!can_send() && inbox_.has_receiver()) {
    note_task(Task::knows_the_end);
    inbox_.dismiss_receiver();
  }

  // Reading goes on behind a busy task, for a while, so that a ping or a close is noticed. It stops
  // for a client that lags, or its pings would pile up pongs.
  if (inbox_.empty()) piled_up_ = 0;
  const bool has_room = close_sent_ || (piled_up_ < most_piled_up && !(full() && lags()));
  if (input_over_ && close_sent_) {
    end();
  } else if (input_over_ || !has_room) {
    pause();
  } else {
    resume();
  }
}

// Closing

Peer::Ending& Peer::ending() {
  if (!ending_) ending_ = std::make_unique<Ending>();
  return *ending_;
}

/// The first status stands.
void Peer::note_departure(CloseStatus status) {
  if (ending().departed.is_set()) return;
  ending_->status = std::move(status);
  ending_->departed.set();
}

void Peer::handle_end() {
  end_input(going_away, {.reason = "the client ended the connection without a close"});
  proceed();
}

void Peer::handle_error(std::exception_ptr error) { note_departure({.reason = message_of(error)}); }

void Peer::drop(std::string reason) {
  note_departure({.reason = std::move(reason)});
  close();
}

void Peer::end_input(int code_to_send, CloseStatus status) {
  input_over_ = true;
  due_close_ = code_to_send;
  note_departure(std::move(status));
  limit_task();
}

void Peer::shut_down() {
  if (can_send() && !due_close_) {
    due_close_ = going_away;
    ending().unread_at_shutdown = unread_in_kernel(*transport());
  }
  limit_task();
  proceed();
}

/// Whether a close is due, and the task has dealt with every message that came before it.
bool Peer::close_is_ready() const {
  if (!due_close_ || !can_send() || !inbox_.empty()) return false;
  if (got_a_message_ && !inbox_.has_receiver()) return false;
  // Over TLS the count includes the encryption's own bytes, so it may never reach zero.
  return input_over_ || ending_->unread_at_shutdown == 0 || unread_in_kernel(*transport()) == 0;
}

void Peer::close_with(int code, std::string_view reason) {
  inbox_.clear();
  send_close(code, reason);
  proceed();
}

void Peer::send_close(int code, std::string_view reason) {
  if (!can_send()) return;
  write_frame({Opcode::close, close_payload(code, reason)});
  close_sent_ = true;
  check_client_every(server_->options.close_limit);
}

void Peer::handle_close() {
  if (std::exchange(gone_, true)) return;
  idle_timer_ = {};
  client_timer_ = {};
  note_departure({.reason = "the connection has closed"});
  if (room_) room_->resolve(false);
  proceed();
  limit_task();
  leave_if_finished();
}

void Peer::abort() {
  position_.reset();
  drop("the server was destroyed");
  task_.cancel();
  handle_close();  // The loop would call it too, but only if something still holds this peer.
}

void Peer::leave_if_finished() {
  if (!gone_ || task_.pending()) return;
  ending().task_timer = {};
  const std::shared_ptr<ServerState> server = server_;  // Erasing may destroy this peer.
  if (position_) server->peers.erase(*std::exchange(position_, std::nullopt));
  server->unfinished.done();
}

// Time limits

void Peer::note_task(Task state) {
  if (std::exchange(task_state_, state) != state && (due_close_ || gone_)) limit_task();
}

void Peer::note_answer() {
  if (task_state_ == Task::owes_answer) note_task(Task::owes_nothing);
}

/// A task that only sends would never come to ask for the end. This sets how long it is waited for.
[[gnu::cold]] void Peer::limit_task() {
  const Options& options = server_->options;
  Handle& timer = ending().task_timer;
  timer = {};
  if (gone_) {
    const bool only_sends = task_state_ == Task::never_asked ||
                            (task_state_ == Task::owes_nothing && server_->shutting_down);
    if (!only_sends || !task_.pending()) return;
    timer = Loop::current().after(options.close_limit, [this] { task_.cancel(); });
    return;
  }

  const bool working = task_state_ == Task::owes_answer;
  if (!can_send() || (working && !input_over_)) return;  // That client still waits for its answer.
  // In two halves: after one long tick, the task may not have had its turn yet.
  const Duration half = (working ? options.close_limit : options.receive_limit).value / 2;
  timer = Loop::current().every(half, [this, halves = 0]() mutable {
    if (++halves >= 2 && !inbox_.has_receiver()) send_close(*due_close_);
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
  const bool busy = !inbox_.has_receiver() || queued() > 0 || unread_in_kernel(*transport()) > 0;
  if (busy) last_activity_ = loop.now();
  const TimePoint deadline = last_activity_ + server_->options.idle_limit.value;
  if (!busy && deadline <= loop.now()) return close_with(going_away);
  idle_timer_ = loop.at(deadline, [this] { check_idleness(); });
}

void Peer::check_client_every(Delay interval) {
  client_took_some();
  client_timer_ = Loop::current().every(interval, [this] { check_client(); });
}

void Peer::check_client() {
  flush();
  if (closed()) return;
  const bool took_some = client_took_some();
  if (close_sent_) {
    if (!took_some) drop("the client did not answer our close within close_limit");
  } else if (std::exchange(heard_, false) || took_some) {
    pinged_ = false;
  } else if (std::exchange(pinged_, true) &&
             (queued() > 0 || unread_in_kernel(*transport()) == 0)) {
    // Not while its pong might be among unread input, since that would be our own doing.
    drop("the client did not answer a ping");
  } else {
    write_frame({Opcode::ping, ""});
  }
}

/// Whether it has taken any of the bytes that waited for it at the last call. A ping or a close may
/// stand behind many megabytes, and a client that works through those is not silent.
bool Peer::client_took_some() {
  if (closed()) return false;
  const std::size_t unsent = queued() + unsent_in_kernel(*transport());
  const std::size_t before = std::exchange(unsent_at_check_, unsent);
  const std::size_t written = std::exchange(written_since_check_, 0);
  return before > 0 && unsent < before + written;
}

}  // namespace fibloop::websocket::detail
