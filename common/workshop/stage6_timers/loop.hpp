// The event loop. It calls each callback once: soon, after a delay, or when a socket is ready.
#pragma once

#include <deque>

#include "poller.hpp"
#include "timer_queue.hpp"

class Loop {
 public:
  static Loop& current() {
    static Loop loop;
    return loop;
  }

  void defer(Callback callback) { ready_.push_back(std::move(callback)); }

  TimerId after(Duration delay, Callback callback) {
    return timers_.push(Clock::now() + delay, traced_timer(delay, std::move(callback)));
  }
  void cancel(TimerId timer) { timers_.cancel(timer); }

  void watch(int socket, Direction direction, Callback callback) {
    poller_.watch(socket, direction, std::move(callback));
  }
  void unwatch(int socket, Direction direction) { poller_.unwatch(socket, direction); }

  /// Returns when no callback is left.
  void run() {
    while (has_work()) tick();
  }

 private:
  bool has_work() const { return !ready_.empty() || !timers_.empty() || !poller_.empty(); }

  void tick() {
    run_deferred_calls();
    run_timers();
    if (has_work()) poller_.poll(poll_timeout());
  }

  void run_deferred_calls() {
    for (; !ready_.empty(); ready_.pop_front()) ready_.front()();
  }

  void run_timers() {
    // Read the clock once, or a timer that keeps setting another could keep us from polling.
    const Clock::time_point now = Clock::now();
    while (!timers_.empty() && timers_.next_deadline() <= now) {
      if (const Callback callback = timers_.pop()) callback();
    }
  }

  /// How many milliseconds the poll may sleep.
  int poll_timeout() const {
    if (!ready_.empty()) return 0;
    if (timers_.empty()) return -1;
    const Duration left = std::clamp<Duration>(timers_.next_deadline() - Clock::now(), 0s, 24h);
    // Round up: a poll that ends just before the deadline would make the loop spin until it.
    return static_cast<int>(std::chrono::ceil<std::chrono::milliseconds>(left).count());
  }

  std::deque<Callback> ready_;
  TimerQueue timers_;
  Poller poller_;
};
