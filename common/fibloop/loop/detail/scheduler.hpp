// What the library's own layers need from this thread's loop, beyond what users do.
#pragma once

#include <span>

#include <fibloop/loop/loop.hpp>

namespace fibloop::detail {

struct Scheduler {
  /// Runs the job after the current callback, or in a later tick if the budget is spent.
  static void queue_reaction(Job& job) { Loop::current().reactions_.push_back(job); }
  static const LinkedList<Job>& reactions() { return Loop::current().reactions_; }
  /// Runs the job after those reactions, whatever the budget.
  static void queue_flush(Job& job) { Loop::current().flushes_.push_back(job); }
  /// Charges the tick's budget for a wait that ended at once. False if the task should give way.
  static bool spend_budget() { return Loop::current().spend_budget(); }

  static void add(Resource& resource) {
    Loop& loop = Loop::current();
    loop.resources_.push_back(resource);
    loop.has_new_resources_ = true;
  }
  /// Oldest first.
  static LinkedList<Resource>& resources() { return Loop::current().resources_; }

  /// Like `Loop::run`, but also returns once `done` says so.
  static void run_until(Function<bool()> done) { Loop::current().run_until(std::move(done)); }
  /// Does what the loop's destructor does, and leaves the loop empty but usable.
  static void end() { Loop::current().end(); }

  /// The time, read at most once a tick.
  static TimePoint rough_time() {
    Loop& loop = Loop::current();
    if (!loop.rough_time_) loop.rough_time_ = loop.now();
    return *loop.rough_time_;
  }

  /// A number that no earlier task or callback of this thread had.
  static std::uint64_t next_id() { return ++Loop::last_id; }
  static std::size_t stack_size() { return Loop::current().stack_size_; }
  /// One buffer serves all of a loop's streams, as their events never overlap.
  static std::span<char> read_buffer() { return *Loop::current().read_buffer_; }
};

}  // namespace fibloop::detail
