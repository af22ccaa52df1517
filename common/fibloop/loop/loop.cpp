// How a loop starts, and how callbacks get on and off it. tick.cpp has what it does while it runs,
// spares.cpp how it gives memory back, and ending.cpp how it ends.

#include <fibloop/loop/loop.hpp>

#include <pthread.h>

#include <cstdlib>
#include <mutex>
#include <stdexcept>
#include <tuple>

#include <fibloop/coro/sanitizers.hpp>
#include <fibloop/coro/stack.hpp>
#include <fibloop/loop/detail/narration.hpp>
#include <fibloop/loop/detail/stall_detector.hpp>
#include <fibloop/os/scope_exit.hpp>
#include <fibloop/util/block_cache.hpp>

namespace fibloop {

using detail::Key;
using detail::Source;

Loop::Loop(const LoopOptions& options)
    : clock_(options.clock != nullptr ? *options.clock : real_clock_),
      poller_(options.backend, options.spin, mailbox_->bell()),
      stack_size_(options.stack_size) {
  if (instance != nullptr) {
    throw std::logic_error(
        "this thread has a loop already: make yours before anything uses Loop::current()");
  }
  // A loop that is a local variable is not destroyed by `exit`, but a thread_local is.
  thread_local const os::ScopeExit at_exit([] {
    if (instance != nullptr) instance->end_at_exit();
  });
  static std::once_flag once;
  std::call_once(
      once, ::pthread_atfork, nullptr, [] { handle_fork(/*in_child=*/false); },
      [] { handle_fork(/*in_child=*/true); });
  Stack::keep_all_spares(true);
  // The cache would hide a use after free from a memory checker.
  if (!sanitizers::checks_addresses() && std::getenv("FIBLOOP_ALWAYS_MALLOC") == nullptr) {
    detail::BlockCache::open();
  }
  ThreadCheck::set_mailbox(mailbox_);
  instance = this;
}

Loop::~Loop() {
  const bool exit_was_called_inside = running_ || Activity::innermost != nullptr;
  if (exit_was_called_inside) {
    end_at_exit();
  } else {
    end();
  }
  ThreadCheck::set_mailbox(nullptr);
  Stack::keep_all_spares(false);
  detail::BlockCache::close();
  Activity::detector = nullptr;
  instance = nullptr;
}

Loop& Loop::make_default() {
  thread_local Loop loop;
  if (instance == nullptr) throw std::logic_error("this thread's loop has been destroyed");
  return loop;
}

// A child shares its parent's epoll instance and eventfd. If it kept them, each process would
// remove the other's watchers, and take the other's wake-ups.
void Loop::handle_fork(bool in_child) {
  if (instance == nullptr) return;
  if (in_child) {
    instance->mailbox_->reopen();
    instance->poller_.reopen();
    std::ignore = instance->stall_detector_.release();  // Its thread is the parent's.
    Activity::detector = nullptr;
  }
  instance->for_each_resource([in_child](detail::Resource& it) { it.handle_fork(in_child); });
}

void Loop::stop() {
  thread_.require("the loop");
  stopping_ = true;
}

inline Key Loop::add(Source source, detail::Subject subject, Callback&& callback) {
  thread_.require("the loop");
  return registry_.add(++last_id, source, subject, std::move(callback));
}

Handle Loop::keep_alive() { return Handle(add(Source::keep_alive, {}, nullptr), thread_); }

Handle Loop::hold_clock() {
  const Key key = add(Source::clock_hold, {}, nullptr);
  ++clock_holds_;
  return Handle(key, thread_);
}

[[gnu::always_inline]] inline Key Loop::add_one_shot(TimePoint deadline, Callback&& callback) {
  const Key key = add(Source::timer, {.interval = Duration::zero()}, std::move(callback));
  // A deadline in the past must not jump ahead of the timers that are due already.
  timers_.push(std::max(deadline, timer_phase_time_), key);
  return key;
}

Handle Loop::at(TimePoint deadline, Callback callback) {
  const Key key = add_one_shot(deadline, std::move(callback));
  if (trace::enabled()) detail::narrate_added(*registry_.find(key), deadline - now());
  return Handle(key, thread_);
}

Handle Loop::after(Delay delay, Callback callback) {
  const Key key = add_one_shot(now() + delay.value, std::move(callback));
  if (trace::enabled()) detail::narrate_added(*registry_.find(key), delay.value);
  return Handle(key, thread_);
}

Handle Loop::every(Delay interval, Callback callback) {
  const Duration period = std::max(interval.value, Duration(1));
  const Key key = add(Source::timer, {.interval = period}, std::move(callback));
  timers_.push(now() + interval.value, key);
  if (trace::enabled()) detail::narrate_added(*registry_.find(key), interval.value);
  return Handle(key, thread_);
}

Handle Loop::watch(int descriptor, os::Direction direction, Callback callback) {
  const Source source = direction == os::Direction::read ? Source::reader : Source::writer;
  return add_watcher(descriptor, source, std::move(callback));
}

Handle Loop::watch_errors(int descriptor, Callback callback) {
  return add_watcher(descriptor, Source::error_watcher, std::move(callback));
}

Handle Loop::add_watcher(int descriptor, Source source, Callback&& callback) {
  const Key key = add(source, {.descriptor = descriptor}, std::move(callback));
  try {
    poller_.add(descriptor, source, key.slot);
  } catch (...) {
    registry_.remove(key);
    throw;
  }
  if (trace::enabled()) detail::narrate_added(*registry_.find(key));
  return Handle(key, thread_);
}

Handle Loop::on_signal(int signal, Callback callback) {
  const Key key = add(Source::signal, {.signal = signal}, std::move(callback));
  try {
    signals_.add(signal, key);
  } catch (...) {
    registry_.remove(key);
    throw;
  }
  if (trace::enabled()) detail::narrate_added(*registry_.find(key));
  return Handle(key, thread_);
}

void Loop::detect_stalls(Delay threshold, StallHandler handler) {
  thread_.require("the loop");
  stall_detector_ = std::make_unique<detail::StallDetector>(threshold.value, std::move(handler));
  Activity::detector = stall_detector_.get();
}

Callback Loop::remove(Key key) {
  const detail::Registration* const entry = registry_.find(key);
  if (entry == nullptr) return nullptr;
  const Source source = entry->source;
  const detail::Subject subject = entry->subject;
  Callback callback = registry_.remove(key);
  if (source == Source::timer) {
    timers_.count_cancelled();
  } else if (source == Source::signal) {
    signals_.remove(subject.signal, key);
  } else if (source == Source::clock_hold) {
    --clock_holds_;
  } else if (source != Source::keep_alive) {
    poller_.remove(subject.descriptor, source);
  }
  if (callback) trace::ends(key.id);  // One that is running ends with its turn.
  return callback;
}

Loop* Handle::loop() const {
  if (thread_.on_own_thread()) return Loop::existing();
  if (id_ != 0) thread_.refuse_while_its_loop_lasts("a Handle");
  return nullptr;
}

void Handle::cancel() {
  if (Loop* const owner = loop()) owner->remove({std::exchange(id_, 0), slot_});
}

void Handle::set_background(bool background) {
  if (!active()) return;
  detail::Registry& registry = loop()->registry_;
  registry.set_background(*registry.find({id_, slot_}), background);
}

bool Handle::active() const {
  Loop* const owner = loop();
  return owner != nullptr && owner->registry_.find({id_, slot_}) != nullptr;
}

}  // namespace fibloop
