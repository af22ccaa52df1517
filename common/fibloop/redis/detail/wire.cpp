#include <fibloop/redis/detail/wire.hpp>

#include <fibloop/os/keepalive.hpp>
#include <fibloop/os/kernel_queues.hpp>

namespace fibloop::redis::detail {

Wire::Wire(Connection connection, const Options& options, Use use)
    : BasicStream(std::move(connection)),
      replies_(options.max_reply_bytes),
      blocking_(use == Use::blocking) {
  if (!blocking_) set_idle_limit(options.silence_limit);
  os::enable_keepalive(transport()->number(), options.silence_limit.value);
  lift_hard_cap();  // The manager refuses one command, where the cap would fail them all.
  resume();
  read_in_background(true);
}

void Wire::send(std::string_view bytes, Deferred<Reply>&& reply) {
  if (waiting_.empty()) {
    read_in_background(false);
    note_progress();
    if (!blocking_) under_way_ = Loop::current().hold_clock();
  }
  waiting_.push_back(std::move(reply));
  write(bytes);
}

bool Wire::usable() const {
  return !closed() && (!waiting_.empty() || !os::has_input(transport()->number()));
}

void Wire::expect_push(bool expected) {
  push_expected_ = expected;
  if (expected) resume();
  keep_loop_going_if_needed();
}

void Wire::handle_data(std::string_view bytes) {
  replies_.feed(bytes);
  while (Outcome<Reply>* const reply = replies_.next()) {
    if (!waiting_.empty()) {
      waiting_.front().settle(std::move(*reply));
      waiting_.pop_front();
    } else if (push_handler != nullptr && reply->ok()) {
      push_handler->handle_push(*reply->value);
    } else {
      return lose("the server answered a command that was not sent");
    }
  }
  if (waiting_.empty()) under_way_ = {};
  keep_loop_going_if_needed();
}

void Wire::handle_idle() {
  if (!waiting_.empty()) lose("the server was silent for the silence_limit");
}

void Wire::lose(const std::string& cause) {
  close();
  under_way_ = {};
  fail_waiting(cause);
  if (push_handler != nullptr) push_handler->handle_loss(cause);
}

void Wire::fail_waiting(const std::string& cause) {
  const ConnectionLost error("lost the connection to Redis: " + cause);
  for (Deferred<Reply>& reply : std::exchange(waiting_, {})) reply.reject(error);
}

}  // namespace fibloop::redis::detail
