// A connection whose calls return only when they are done, or throw if the client stays idle.
#pragma once

#include "task.hpp"

/// Suspends until the socket may be ready, or for `limit` unless that is 0. True if it is ready.
inline bool wait_for(int socket, Direction direction, Duration limit = 0s) {
  Loop& loop = Loop::current();
  const std::shared_ptr<Task> task = Task::current();
  task->throw_if_cancelled();
  task->on_cancel([&] { task->wake(); });
  bool ready = false;
  loop.watch(socket, direction, [&] {
    ready = true;
    task->wake();
  });
  const TimerId timer = limit > 0s ? loop.after(limit, [&] { task->wake(); }) : 0;
  trace::waits(task->id(), direction, socket);
  Fiber::suspend();
  // One of the three woke us. The others must not wake us from some later wait.
  loop.unwatch(socket, direction);
  loop.cancel(timer);
  task->on_cancel(nullptr);
  task->throw_if_cancelled();
  return ready;
}

class AsyncSocket {
 public:
  AsyncSocket(Socket socket, Duration idle_timeout)
      : socket_(std::move(socket)), idle_timeout_(idle_timeout) {}
  Socket& socket() { return socket_; }

  /// Returns the next bytes, or none when the client has finished sending.
  std::string read() {
    while (true) {
      const bool ready = wait_for(socket_.number(), Direction::read, idle_timeout_);
      // Try even after a timeout: bytes may have come in time, while another task held the thread.
      if (std::optional<std::string> bytes = socket_.try_read()) return std::move(*bytes);
      if (!ready) give_up_if_idle();
    }
  }

  /// Sends all of `bytes`.
  void write(std::string_view bytes) {
    bytes.remove_prefix(socket_.try_write(bytes));
    while (!bytes.empty()) {
      const bool ready = wait_for(socket_.number(), Direction::write, idle_timeout_);
      const std::size_t sent = socket_.try_write(bytes);
      if (!ready && sent == 0) give_up_if_idle();
      bytes.remove_prefix(sent);
    }
  }

 private:
  /// A client that is still taking its replies out of the kernel is slow, but not idle.
  void give_up_if_idle() {
    const os::SendQueue queue = os::send_queue(socket_.number());
    if (queue.unsent > 0 && queue.taken > std::exchange(taken_, queue.taken)) return;
    throw std::system_error(make_error_code(std::errc::timed_out));
  }

  Socket socket_;
  Duration idle_timeout_;
  std::uint64_t taken_ = 0;
};
