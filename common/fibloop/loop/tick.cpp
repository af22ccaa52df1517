// What the loop does while it runs.

#include <array>
#include <stdexcept>

#include <fibloop/loop/detail/narration.hpp>
#include <fibloop/loop/detail/stall_detector.hpp>
#include <fibloop/loop/loop.hpp>
#include <fibloop/os/scope_exit.hpp>

namespace fibloop {

using detail::Job;
using detail::Key;
using detail::Source;

// Inline for the sake of `run_first`, and so defined before its first use.
template <typename Call>
[[gnu::always_inline]] inline void Loop::guarded(Call call) {
  try {
    call();
  } catch (...) {
    if (!error_handler_) throw;
    error_handler_(std::current_exception());
  }
}

void Loop::run() {
  run_until([] { return false; });
}

void Loop::run_until(Function<bool()> done) {
  thread_.require("the loop");
  if (running_ || closing_) throw std::logic_error("cannot run the loop from inside the loop");
  running_ = true;
  stopping_ = false;
  done_ = std::move(done);
  const os::ScopeExit leave([this] {
    running_ = false;
    rough_time_.reset();
    if (stall_detector_) stall_detector_->rest();
  });
  while (!stopping_ && !done_() && has_work()) tick();
}

void Loop::tick() {
  if (mailbox_->has_mail()) mailbox_->deliver_to(deferred_);
  const std::size_t deferred_count = deferred_.size();
  first_new_id_ = last_id + 1;
  budget_ = budget_per_tick;

  run_reactions();  // Those queued from outside the loop, or left over when the budget ran out.
  run_deferred_calls(deferred_count);
  run_timers();
  run_watchers(poll());
  run_signal_listeners();
}

void Loop::run_deferred_calls(std::size_t count) {
  for (; count > 0; --count) {
    Callback call = std::move(deferred_.front());
    deferred_.pop_front();
    guarded([&] {
      const Activity activity("a deferred call");
      trace::note("makes a deferred call");
      std::exchange(call, nullptr)();
    });
    budget_ += budget_per_callback;
    run_reactions();
  }
}

void Loop::run_timers() {
  if (timers_.top() == nullptr) return;
  timer_phase_time_ = now();
  while (const auto* const next = timers_.top()) {
    const Key key = next->key;
    if (next->deadline > timer_phase_time_ || key.id >= first_new_id_) break;
    timers_.pop();
    const Duration interval = registry_.find(key)->subject.interval;
    const bool periodic = interval > Duration::zero();
    if (periodic) timers_.push(now() + interval, key);
    call_registered(key, periodic);
  }
}

std::span<const Readiness> Loop::poll() {
  rough_time_.reset();
  if (stall_detector_) stall_detector_->rest();
  if (stopping_ || has_queued_work() || !registry_.has_foreground() || done_()) {
    return poller_.poll();
  }
  plan_to_trim_spares();
  const auto* const next = timers_.top();
  trace::polls(poller_.watcher_count());
  if (next == nullptr) return poller_.sleep(std::nullopt);
  if (next->deadline <= now()) return poller_.poll();
  if (&clock_ == &real_clock_) return poller_.sleep(next->deadline);
  return poll_on_own_clock(next->deadline);
}

std::span<const Readiness> Loop::poll_on_own_clock(TimePoint deadline) {
  auto ready = poller_.poll();
  if (!ready.empty() || (clock_holds_ == 0 && clock_.skip_to(deadline))) return ready;
  const TimePoint real_deadline = real_clock_.now() + (deadline - now());
  ready = poller_.sleep(real_deadline);
  if (real_clock_.now() >= real_deadline) clock_.skip_to(deadline);
  return ready;
}

void Loop::run_watchers(std::span<const Readiness> ready) {
  const auto notify = [this](int descriptor, Source source) {
    // Looked up only now, as an earlier callback may have removed or replaced the watcher.
    const auto slot = poller_.find(descriptor, source);
    if (!slot) return;
    const Key key = registry_.key_at(*slot);
    if (key.id < first_new_id_) call_registered(key, true);
  };
  for (const Readiness& event : ready) {
    if (event.ready.read) notify(event.descriptor, Source::reader);
    if (event.ready.write) notify(event.descriptor, Source::writer);
    if (event.ready.error) notify(event.descriptor, Source::error_watcher);
  }
}

void Loop::run_signal_listeners() {
  signals_.collect(first_new_id_, due_listeners_);
  while (!due_listeners_.empty()) {
    const Key key = due_listeners_.front();
    due_listeners_.pop_front();
    if (registry_.find(key) != nullptr) call_registered(key, true);
  }
}

// Inline, because the return from a job that has switched fibers is mispredicted; see context.hpp.
[[gnu::always_inline]] inline void Loop::run_first(LinkedList<Job>& jobs) {
  Job& job = jobs.front();
  jobs.pop_front();
  guarded([&] { job.run(); });
}

void Loop::run_reactions() {
  while (!reactions_.empty() && spend_budget()) run_first(reactions_);
  // A flush that queues itself again must not run again here, or it could go on for ever.
  due_flushes_.splice(due_flushes_.end(), flushes_);
  while (!due_flushes_.empty()) run_first(due_flushes_);
  while (!reactions_.empty() && spend_budget()) run_first(reactions_);
  // Work that came to its end has kept nobody waiting for long, so the next callback starts afresh.
  // Otherwise a busy tick would cut each batch of replies into several writes.
  budget_ = std::max<std::int64_t>(budget_, reactions_.empty() ? budget_per_tick : 0);
}

void Loop::call_registered(Key key, bool again) {
  guarded([&] {
    detail::Registration& entry = *registry_.find(key);
    const Activity activity(detail::describe(entry.source), key.id);
    // The callback leaves the registry while it runs, so it may safely cancel itself.
    Callback callback = again ? std::move(entry.callback) : registry_.remove(key);
    const os::ScopeExit put_back([&] {
      detail::Registration* const kept = registry_.find(key);
      if (kept != nullptr) kept->callback = std::move(callback);
      if (trace::enabled()) detail::narrate_turn_end(key.id, kept);
    });
    callback();
  });
  budget_ += budget_per_callback;
  run_reactions();
}

bool Loop::has_work() const { return registry_.has_foreground() || has_queued_work(); }

bool Loop::has_queued_work() const {
  if (!flushes_.empty() || !due_flushes_.empty()) return true;
  if (closing_) return false;  // Only output matters then.
  return !reactions_.empty() || !deferred_.empty() || !due_listeners_.empty() ||
         mailbox_->has_mail() || signals_.any_caught();
}

}  // namespace fibloop
