// A connection with an output buffer. The task adds to the buffer, and the loop sends it.
#pragma once

#include "async_socket.hpp"

class Stream {
 public:
  /// A writer that is this far ahead of its reader has to wait: that is backpressure.
  static constexpr std::size_t high_water_mark = 65'536;

  Stream(Socket socket, Duration idle_timeout) : client_(std::move(socket), idle_timeout) {}
  Stream(const Stream&) = delete;  // The loop's callbacks point at this object.
  ~Stream() { cancel_flush(); }

  int number() { return client_.socket().number(); }
  std::string read() { return client_.read(); }

  /// Queues the bytes. Suspends only if that fills the buffer, and throws if the client has gone.
  void write(std::string_view bytes) {
    if (failure_) std::rethrow_exception(failure_);
    // Timers run after the tasks' turns and before the poll, which is just the time to send.
    if (output_.empty()) flush_timer_ = Loop::current().after(0s, [this] { flush(); });
    output_ += bytes;
    if (output_.size() >= high_water_mark) drain();
  }

  /// Sends what the kernel takes now, and has the loop send the rest when there is room.
  void flush() {
    cancel_flush();
    try {
      if (!output_.empty()) output_.erase(0, client_.socket().try_write(output_));
      if (!output_.empty()) Loop::current().watch(number(), Direction::write, [this] { flush(); });
    } catch (const std::system_error&) {
      failure_ = std::current_exception();  // The loop may be our caller. Keep it for the task.
    }
  }

  /// Suspends until the buffer is empty. Call it last, or what is still queued is lost.
  void drain() {
    cancel_flush();
    if (!output_.empty()) client_.write(std::exchange(output_, {}));
  }

 private:
  void cancel_flush() {
    Loop::current().cancel(flush_timer_);
    Loop::current().unwatch(number(), Direction::write);
  }

  AsyncSocket client_;
  std::string output_;
  TimerId flush_timer_ = 0;
  std::exception_ptr failure_;
};
