#include <fibloop/websocket/peer.hpp>

namespace fibloop::websocket::detail {

// Small reads bound both a client's turn and the messages that wait for the task.
Peer::Peer(std::shared_ptr<Hub> hub, Connection connection)
    : BasicStream(std::move(connection), {.read_size = 16 * 1024}), hub_(std::move(hub)) {
  lift_hard_cap();  // One message may have any size; `write_frame` bounds what piles up.
}

void Peer::start(const Promise<>& task, std::string_view early) {
  place_ = hub_->peers.insert(hub_->peers.end(), shared_from_this());
  task_ = task.on_settled([self = shared_from_this()](const Outcome<void>& outcome) {
    if (outcome.error) report_unobserved(outcome.error);
    self->task_ = {};
    self->close_with(outcome.ok() ? self->due_close_.value_or(close_payload(normal))
                                  : close_payload(internal_error));
    self->leave_if_done();
  });
  check_every(hub_->options.ping_interval);
  if (hub_->draining) close_with(close_payload(going_away));
  early.empty() ? proceed() : handle_data(early);
}

Promise<std::optional<Message>> Peer::receive() {
  if (reader_ && reader_->pending()) throw std::logic_error("two tasks read one socket at once");
  listens_ = true;
  auto message = reader_.emplace().promise();
  proceed();
  return message;
}

Promise<bool> Peer::send(Opcode opcode, std::string_view payload) {
  write_frame(opcode, payload);
  const bool open = writable() && !close_sent_;
  if (!open || !full()) return resolved(open);
  if (!room_ || !room_->pending()) room_.emplace();
  return room_->promise();
}

void Peer::write_frame(Opcode opcode, std::string_view payload) {
  if (close_sent_) return;
  if (queued() > hub_->options.max_queued) flush();
  if (queued() > hub_->options.max_queued) return close();
  write(frame_head(opcode, payload.size()));
  write(payload);
}

void Peer::close_with(std::string_view payload) {
  inbox_.clear();
  send_close(payload);
}

void Peer::send_close(std::string_view payload) {
  if (close_sent_ || closed()) return proceed();
  write_frame(Opcode::close, payload);
  close_sent_ = true;
  check_every(hub_->options.close_limit);
  proceed();
}

void Peer::close_when_idle(std::string payload) {
  due_close_ = std::move(payload);
  proceed();
}

void Peer::abort() {
  place_.reset();
  close();
  task_.cancel();
}

void Peer::handle_data(std::string_view bytes) {
  heard_ = true;
  for (auto& [opcode, payload] : decoder_.feed(bytes, hub_->options.max_message)) {
    if (opcode == Opcode::ping) {
      write_frame(Opcode::pong, payload);
    } else if (opcode == Opcode::close) {
      input_over_ = true;
      due_close_ = payload.substr(0, 2);  // The answer repeats the code.
      check_every(hub_->options.close_limit);
    } else if (opcode != Opcode::pong && !close_sent_) {
      inbox_.push_back({std::move(payload), opcode == Opcode::binary});
    }
  }
  proceed();
}

void Peer::handle_end() {
  input_over_ = true;
  check_every(hub_->options.close_limit);
  close_when_idle(close_payload(going_away));
}

void Peer::handle_drain() {
  heard_ = true;
  if (room_) room_->resolve(true);
  proceed();
}

void Peer::handle_close() {
  gone_ = true;
  timer_ = {};
  if (room_) room_->resolve(false);
  proceed();
  leave_if_done();
}

/// Hands out a message or the end, closes if that is due, and reads on only if nothing piles up.
void Peer::proceed() {
  const bool asked = reader_ && reader_->pending();
  if (asked && !inbox_.empty()) {
    reader_->resolve(std::move(inbox_.front()));
    inbox_.pop_front();
  } else if (close_sent_ || closed()) {
    if (asked) reader_->resolve(std::nullopt);
  } else if (due_close_ && (asked || (!listens_ && inbox_.empty()))) {
    return send_close(*due_close_);
  }

  if (input_over_ && close_sent_) {
    end();
  } else if (input_over_ || !inbox_.empty()) {
    pause();
  } else {
    resume();
  }
}

void Peer::check_every(Delay interval) {
  queued_before_ = queued();
  timer_ = Loop::current().every(interval, [this] { check_health(); });
}

void Peer::check_health() {
  flush();
  const bool took_some = std::exchange(queued_before_, queued()) > queued();
  if (input_over_ && !close_sent_) return send_close(*due_close_);
  if (close_sent_) {
    if (!took_some) close();
  } else if (std::exchange(heard_, false) || took_some) {
    pinged_ = false;
  } else if (std::exchange(pinged_, true) && (inbox_.empty() || queued() > 0)) {
    close();  // With messages waiting we do not read, so a missing pong would be our own doing.
  } else {
    write_frame(Opcode::ping, "");
  }
}

void Peer::leave_if_done() {
  if (!gone_ || task_.pending() || !place_) return;
  std::shared_ptr(hub_)->remove(*std::exchange(place_, std::nullopt));  // It may destroy this.
}

}  // namespace fibloop::websocket::detail
