// The loop's life, and how callbacks get on and off it. tick.cpp has what it does while it runs.

#include <fibloop/loop/loop.hpp>

#include <stdexcept>

#include <fibloop/loop/narration.hpp>

namespace fibloop {

using detail::Key;
using detail::Source;

Loop::Loop(const LoopOptions& options)
    : clock_(options.clock != nullptr ? *options.clock : real_clock_),
      poller_(options.backend, options.spin, mailbox_->bell()) {
  if (instance != nullptr) {
    throw std::logic_error(
        "this thread has a loop already: make yours before anything uses Loop::current()");
  }
  instance = this;
}

Loop::~Loop() {
  closing_ = true;
  // Whatever is dropped may queue more as it goes: a broken promise, a stream's last flush.
  for (bool dropped = true; std::exchange(dropped, false);) {
    for (; !residents_.empty(); dropped = true) {
      Resident& newest = residents_.back();  // Children go before the parents that they refer to.
      residents_.pop_back();
      newest.evict();
    }
    for (std::uint32_t slot = 0; slot < registry_.slot_count(); ++slot) {
      dropped |= registry_.key_at(slot).id != 0;
      cancel(registry_.key_at(slot));
    }
    mailbox_->deliver_to(deferred_);
    dropped |= !std::exchange(deferred_, {}).empty();
    dropped |= static_cast<bool>(std::exchange(error_handler_, nullptr));
    for (auto* jobs : {&reactions_, &finishers_, &due_finishers_}) {
      for (; !jobs->empty(); dropped = true) {
        Job& job = jobs->front();
        jobs->pop_front();
        job.discard();
      }
    }
  }
  Activity::detector = nullptr;
  instance = nullptr;
}

Loop& Loop::make_default() {
  thread_local Loop loop;
  if (instance == nullptr) throw std::logic_error("this thread's loop has been destroyed");
  return loop;
}

Handle Loop::keep_alive() { return Handle(add(Source::keep_alive, 0, nullptr)); }

// Inline, because a call would add nearly a tenth to the cost of a timer.
inline Key Loop::add_one_shot(TimePoint deadline, Callback&& callback) {
  const Key key = add(Source::timer, 0, std::move(callback));
  // A deadline in the past must not jump ahead of the timers that are due already.
  timers_.push(std::max(deadline, timer_phase_time_), key);
  return key;
}

Handle Loop::at(TimePoint deadline, Callback callback) {
  const Key key = add_one_shot(deadline, std::move(callback));
  if (trace::enabled()) detail::narrate_added(*registry_.find(key), deadline - now());
  return Handle(key);
}

Handle Loop::after(Delay delay, Callback callback) {
  const Key key = add_one_shot(now() + delay.value, std::move(callback));
  if (trace::enabled()) detail::narrate_added(*registry_.find(key), delay.value);
  return Handle(key);
}

Handle Loop::every(Delay interval, Callback callback) {
  const Key key =
      add(Source::timer, std::max(interval.value, Duration(1)).count(), std::move(callback));
  timers_.push(now() + interval.value, key);
  if (trace::enabled()) detail::narrate_added(*registry_.find(key), interval.value);
  return Handle(key);
}

Handle Loop::watch(int descriptor, os::Direction direction, Callback callback) {
  const Source source = direction == os::Direction::read ? Source::reader : Source::writer;
  const Key key = add(source, descriptor, std::move(callback));
  try {
    poller_.add(descriptor, direction, key.slot);
  } catch (...) {
    registry_.remove(key);
    throw;
  }
  if (trace::enabled()) detail::narrate_added(*registry_.find(key));
  return Handle(key);
}

Handle Loop::on_signal(int signal, Callback callback) {
  const Key key = add(Source::signal, signal, std::move(callback));
  try {
    signals_.add(signal, key);
  } catch (...) {
    registry_.remove(key);
    throw;
  }
  if (trace::enabled()) detail::narrate_added(*registry_.find(key));
  return Handle(key);
}

void Loop::detect_stalls(Delay threshold, StallHandler handler) {
  stall_detector_ = std::make_unique<detail::StallDetector>(threshold.value, std::move(handler));
  Activity::detector = stall_detector_.get();
}

Key Loop::add(Source source, std::int64_t subject, Callback&& callback) {
  return registry_.add(next_id(), source, subject, std::move(callback));
}

void Loop::cancel(Key key) {
  const detail::Registration* const entry = registry_.find(key);
  if (entry == nullptr) return;
  const Source source = entry->source;
  const auto subject = static_cast<int>(entry->subject);
  const Callback callback = registry_.remove(key);
  if (source == Source::timer) timers_.count_cancelled();
  if (source == Source::reader) poller_.remove(subject, os::Direction::read);
  if (source == Source::writer) poller_.remove(subject, os::Direction::write);
  if (source == Source::signal) signals_.remove(subject, key);
  if (callback) trace::ends(key.id);  // One that is running ends with its turn.
}

void Handle::cancel() {
  if (Loop* const loop = Loop::existing()) loop->cancel(std::exchange(key_, {}));
}

void Handle::set_background(bool background) {
  if (!active()) return;
  detail::Registry& registry = Loop::existing()->registry_;
  registry.set_background(*registry.find(key_), background);
}

bool Handle::active() const {
  Loop* const loop = Loop::existing();
  return loop != nullptr && loop->registry_.find(key_) != nullptr;
}

}  // namespace fibloop
