#include <fibloop/redis/detail/connection_manager.hpp>

#include <fibloop/redis/detail/login.hpp>
#include <fibloop/work/thread_pool.hpp>

namespace fibloop::redis::detail {

ConnectionManager::~ConnectionManager() {
  for (Unsent& command : backlog_) command.reply.reject(ConnectFailed("the client was destroyed"));
  opening_.cancel();
}

void ConnectionManager::send(std::string_view bytes, Deferred<Reply>&& reply) {
  if (wire_ && !wire_->usable()) wire_.reset();
  const Options& options = server_.options;
  if ((wire_ ? wire_->waiting() : backlog_.size()) >= options.max_waiting) {
    throw QueueFull(options.max_waiting);
  }
  if ((wire_ ? wire_->queued() : backlog_bytes_) + bytes.size() > options.max_unsent_bytes) {
    throw std::length_error(fmt::format("more than max_unsent_bytes ({}) would wait to be sent",
                                        options.max_unsent_bytes));
  }

  if (use_ == Use::blocking) reply.on_cancel([this] { drop_blocking_command(); });
  if (wire_) return wire_->send(bytes, std::move(reply));
  if (!attempt_) open();
  backlog_bytes_ += bytes.size();
  backlog_.push_back({std::string(bytes), std::move(reply)});
}

void ConnectionManager::open() {
  attempt_ = std::make_shared<ConnectionManager*>(this);
  opening_ = open_wire(server_, use_).on_settled([attempt = std::weak_ptr(attempt_)](auto wire) {
    if (const auto self = attempt.lock()) (*self)->opened(std::move(wire));
  });
}

void ConnectionManager::opened(Outcome<std::unique_ptr<Wire>> wire) {
  attempt_.reset();
  backlog_bytes_ = 0;
  if (wire.ok()) wire_ = wire.take();
  if (wire_ && use_ == Use::blocking) {
    wire_->id = ask(*wire_, "CLIENT", "ID");
    // A refusal matters only if a command has to be called off.
    wire_->id.on_settled([](const Outcome<Reply>& /*outcome*/) {}).detach();
  }
  for (Unsent& command : std::exchange(backlog_, {})) {
    if (!wire_) {
      command.reply.reject(wire.error);
    } else if (command.reply.pending()) {
      wire_->send(command.bytes, std::move(command.reply));
    }
  }
}

/// A connection that is still opening goes on, and serves the next command. Otherwise a caller
/// whose deadline is shorter than the login would never get one.
void ConnectionManager::drop_blocking_command() {
  backlog_.clear();
  backlog_bytes_ = 0;
  wire_.reset();
}

}  // namespace fibloop::redis::detail
