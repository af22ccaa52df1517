#include <fibloop/websocket/detail/peer.hpp>

#include <fibloop/http/detail/kernel_queues.hpp>

namespace fibloop::websocket::detail {
namespace {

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

void Peer::start(const Promise<>& task, std::string_view early) {
  position_ = server_->peers.insert(server_->peers.end(), shared_from_this());
  server_->unfinished.add();
  task_ = task.on_settled([self = shared_from_this()](const Outcome<void>& outcome) {
    if (outcome.error) report_unobserved(outcome.error);
    self->task_ = {};
    self->close_with(outcome.ok() ? self->due_close_.value_or(close_payload(normal))
                                  : close_payload(internal_error));
    self->leave_if_finished();
  });
  last_activity_ = Loop::current().now();
  if (has_idle_limit()) {
    idle_timer_ = Loop::current().after(server_->options.idle_limit, [this] { check_idleness(); });
  }
  check_client_every(server_->options.ping_interval);

  early.empty() ? proceed() : handle_data(early);
  if (server_->shutting_down) shut_down();
}

// Messages

Promise<std::optional<Message>> Peer::receive() {
  if (!receivers_.empty()) throw std::logic_error("two tasks read one socket at once");
  note_task(Task::owes_nothing);
  if (inbox_.empty()) note_activity();
  auto message = inbox_.empty() ? receivers_.wait() : resolved(std::optional(take_message()));
  if (inbox_.empty()) proceed();
  return message;
}

Message Peer::take_message() {
  note_task(Task::owes_answer);
  return inbox_.pop();
}

Promise<bool> Peer::send(Opcode opcode, std::string_view payload) {
  if (lags()) flush();
  if (can_send() && lags()) close();
  // One large message is not the client's fault, so it does not count as lag.
  largest_queued_ = std::max(queued() > 0 ? largest_queued_ : 0, payload.size());
  write_frame(opcode, payload);
  if (!receivers_.empty()) note_activity();

  if (can_send() && full()) {
    if (senders_.empty()) room_ = senders_.wait();
    return room_;
  }
  if (task_state_ == Task::owes_answer) note_task(Task::owes_nothing);
  return can_send() ? server_->has_room : resolved(false);
}

void Peer::write_frame(Opcode opcode, std::string_view payload) {
  if (!can_send()) return;
  const std::string head = frame_head(opcode, payload.size());
  write(head, payload);
  written_since_check_ += head.size() + payload.size();
}

void Peer::handle_data(std::string_view bytes) {
  heard_ = true;
  piled_up_ += bytes.size();
  unread_at_shutdown_ -= std::min(unread_at_shutdown_, bytes.size());
  while (!input_over_) {
    std::optional<Frame> frame = decoder_.next(bytes);
    if (!frame) break;
    if (frame->opcode == Opcode::ping) {
      write_frame(Opcode::pong, frame->payload);
    } else if (frame->opcode == Opcode::close) {
      end_input(frame->payload.substr(0, 2));  // The answer repeats the code.
    } else if (frame->opcode != Opcode::pong && !close_sent_) {
      deliver({std::move(frame->payload), frame->opcode == Opcode::binary});
    }
  }
  proceed();
}

void Peer::deliver(Message&& message) {
  got_a_message_ = true;
  if (receivers_.empty()) return inbox_.push(std::move(message));
  note_task(Task::owes_answer);
  receivers_.resolve_one(std::move(message));
}

void Peer::handle_drain() {
  if (!senders_.empty() && task_state_ == Task::owes_answer) note_task(Task::owes_nothing);
  senders_.resolve_all(true);
  proceed();
}

/// Does all that can be done now. Every event ends here.
void Peer::proceed() {
  if (close_is_ready()) send_close(*due_close_);
  if (!receivers_.empty() && !can_send()) {
    note_task(Task::knows_the_end);
    receivers_.resolve_one(std::nullopt);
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

void Peer::handle_end() {
  end_input(close_payload(going_away));
  proceed();
}

void Peer::end_input(std::string close_payload) {
  input_over_ = true;
  due_close_ = std::move(close_payload);
  departed_.set();
  limit_task();
}

void Peer::shut_down() {
  if (can_send() && !due_close_) {
    due_close_ = close_payload(going_away);
    unread_at_shutdown_ = unread_in_kernel(*transport());
  }
  limit_task();
  proceed();
}

/// Whether a close is due, and the task has dealt with every message that came before it.
bool Peer::close_is_ready() const {
  if (!due_close_ || !can_send() || !inbox_.empty()) return false;
  if (got_a_message_ && receivers_.empty()) return false;
  // Over TLS the count includes the encryption's own bytes, so it may never reach zero.
  return input_over_ || unread_at_shutdown_ == 0 || unread_in_kernel(*transport()) == 0;
}

void Peer::close_with(std::string_view payload) {
  inbox_.clear();
  send_close(payload);
  proceed();
}

void Peer::send_close(std::string_view payload) {
  if (!can_send()) return;
  write_frame(Opcode::close, payload);
  close_sent_ = true;
  check_client_every(server_->options.close_limit);
}

void Peer::handle_close() {
  if (std::exchange(gone_, true)) return;
  idle_timer_ = {};
  client_timer_ = {};
  departed_.set();
  senders_.resolve_all(false);
  proceed();
  limit_task();
  leave_if_finished();
}

void Peer::abort() {
  position_.reset();
  close();
  task_.cancel();
  handle_close();  // The loop would call it too, but only if something still holds this peer.
}

void Peer::leave_if_finished() {
  if (!gone_ || task_.pending()) return;
  task_timer_ = {};
  const std::shared_ptr<ServerState> server = server_;  // Erasing may destroy this peer.
  if (position_) server->peers.erase(*std::exchange(position_, std::nullopt));
  server->unfinished.done();
}

// Time limits

void Peer::note_task(Task state) {
  if (std::exchange(task_state_, state) != state && (due_close_ || gone_)) limit_task();
}

/// A task that only sends would never come to ask for the end. This sets how long it is waited for.
void Peer::limit_task() {
  const Options& options = server_->options;
  task_timer_ = {};
  if (gone_) {
    const bool only_sends = task_state_ == Task::never_asked ||
                            (task_state_ == Task::owes_nothing && server_->shutting_down);
    if (!only_sends || !task_.pending()) return;
    task_timer_ = Loop::current().after(options.close_limit, [this] { task_.cancel(); });
    return;
  }

  const bool working = task_state_ == Task::owes_answer;
  if (!can_send() || (working && !input_over_)) return;  // That client still waits for its answer.
  // In two halves: after one long tick, the task may not have had its turn yet.
  const Duration half = (working ? options.close_limit : options.receive_limit).value / 2;
  task_timer_ = Loop::current().every(half, [this, halves = 0]() mutable {
    if (++halves >= 2 && receivers_.empty()) send_close(*due_close_);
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
  const bool busy = receivers_.empty() || queued() > 0 || unread_in_kernel(*transport()) > 0;
  if (busy) last_activity_ = loop.now();
  const TimePoint deadline = last_activity_ + server_->options.idle_limit.value;
  if (!busy && deadline <= loop.now()) return close_with(close_payload(going_away));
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
    if (!took_some) close();
  } else if (std::exchange(heard_, false) || took_some) {
    pinged_ = false;
  } else if (std::exchange(pinged_, true) &&
             (queued() > 0 || unread_in_kernel(*transport()) == 0)) {
    close();  // Its pong might be among unread input, and that would be our own doing.
  } else {
    write_frame(Opcode::ping, "");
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
