// The event loop: it sleeps until something is due, and then calls back whoever waits for that.
#pragma once

#include <deque>
#include <exception>
#include <memory>
#include <string>

#include <fibloop/loop/activity.hpp>
#include <fibloop/loop/clock.hpp>
#include <fibloop/loop/handle.hpp>
#include <fibloop/loop/job.hpp>
#include <fibloop/loop/mailbox.hpp>
#include <fibloop/loop/poller.hpp>
#include <fibloop/loop/signals.hpp>
#include <fibloop/loop/stall_detector.hpp>
#include <fibloop/loop/timer_queue.hpp>

namespace fibloop {

struct LoopOptions {
  std::string backend = "auto";  ///< Or one of `backend_names()`.
  Clock* clock = nullptr;        ///< Replaces the real clock. It must outlive the loop.
  bool spin = true;              ///< Whether to poll briefly before sleeping; see spinner.hpp.
};

/// A tick runs deferred calls, then timers, then watchers, then signal listeners, with promise
/// reactions after each callback. Whatever is added during a tick waits for the next one.
/// A thread has one loop at a time, and only `post` may be called from another thread.
class Loop {
 public:
  /// Becomes this thread's loop. Throws std::logic_error if the thread has one.
  explicit Loop(const LoopOptions& options = {});
  Loop(const Loop&) = delete;
  Loop& operator=(const Loop&) = delete;
  /// Drops callbacks without calling them, and runs the destructors of suspended tasks.
  ~Loop();

  /// This thread's loop. If it has none, it gets a default one for the rest of its life.
  static Loop& current() { return instance != nullptr ? *instance : make_default(); }
  /// This thread's loop, or null.
  static Loop* existing() { return instance; }

  /// Ticks until `stop`, or until only background callbacks are left. Without an error handler, a
  /// callback's exception leaves `run`; a later `run` carries on with the rest.
  void run();
  /// Makes `run` return at the end of this tick.
  void stop() { stopping_ = true; }
  bool running() const { return running_; }

  /// Calls back in the next tick.
  void defer(Callback call) { deferred_.push_back(std::move(call)); }
  /// The same, from any thread. A loop that only expects posts needs `keep_alive`.
  void post(Callback call) { mailbox_->post(std::move(call)); }
  const std::shared_ptr<Mailbox>& mailbox() const { return mailbox_; }
  /// Keeps `run` from returning while the handle lasts.
  Handle keep_alive();

  TimePoint now() const { return clock_.now(); }
  /// Calls back once, never early.
  Handle at(TimePoint deadline, Callback callback);
  Handle after(Delay delay, Callback callback);
  /// Calls back `interval` after now, and then `interval` after the start of each call.
  Handle every(Delay interval, Callback callback);

  /// Calls back in every tick in which the descriptor is ready. Cancel before closing it.
  Handle watch(int descriptor, os::Direction direction, Callback callback);
  /// Only descriptors below this number can be watched.
  int descriptor_ceiling() const { return poller_.ceiling(); }

  Handle on_signal(int signal, Callback callback);

  /// Gets the exceptions that leave callbacks, and the loop goes on.
  void on_error(Function<void(std::exception_ptr)> handler) { error_handler_ = std::move(handler); }

  /// Reports each tick that outlasts `threshold`, while it still blocks.
  void detect_stalls(Delay threshold, StallHandler handler = log_stall);

  // The rest is for the layers that build on the loop.

  /// Like `run`, but also returns once `done` says so.
  void run_until(Function<bool()> done);
  bool has_work() const;
  bool closing() const { return closing_; }

  /// Runs the job after the current callback, or in a later tick if the budget is spent.
  void react(Job& job) { reactions_.push_back(job); }
  /// Runs the job after those reactions, whatever the budget. Streams flush here.
  void finish_with(Job& job) { finishers_.push_back(job); }
  /// Charges the tick's budget for an operation that succeeded at once. False if it should wait.
  bool spend_budget() { return --budget_ >= 0; }

  LinkedList<Resident>& residents() { return residents_; }
  /// A number that no earlier task or callback of this thread had.
  static std::uint64_t next_id() { return ++last_id; }

 private:
  friend class Handle;

  // Enough for ordinary chains to finish at once, yet an endless one cannot keep the loop from I/O.
  static constexpr int budget_per_tick = 256;
  static constexpr int budget_per_callback = 16;

  static Loop& make_default();

  void tick();
  void run_deferred_calls(std::size_t count);
  void run_timers();
  std::span<const Readiness> poll();
  void run_watchers(std::span<const Readiness> ready);
  void run_signal_listeners();
  void run_reactions();

  void call_registered(detail::Key key, bool again);
  template <typename Call>
  void guarded(Call call);
  bool has_queued_work() const;

  detail::Key add(detail::Source source, std::int64_t subject, Callback&& callback);
  detail::Key add_one_shot(TimePoint deadline, Callback&& callback);
  void cancel(detail::Key key);

  static inline constinit thread_local Loop* instance = nullptr;
  static inline constinit thread_local std::uint64_t last_id = 0;

  Clock real_clock_;
  Clock& clock_;
  std::shared_ptr<Mailbox> mailbox_ = std::make_shared<Mailbox>();
  detail::Registry registry_;
  detail::TimerQueue timers_{registry_};
  detail::Poller poller_;
  detail::Signals signals_{mailbox_->bell()};
  std::deque<Callback> deferred_;
  std::deque<detail::Key> due_listeners_;
  LinkedList<Job> reactions_;
  LinkedList<Job> finishers_;
  LinkedList<Job> due_finishers_;
  LinkedList<Resident> residents_;
  Function<void(std::exception_ptr)> error_handler_;
  Function<bool()> done_;
  std::unique_ptr<detail::StallDetector> stall_detector_;
  std::uint64_t first_new_id_ = 0;  // Ids from here on were given out during this tick.
  TimePoint timer_phase_time_;
  std::int64_t budget_ = budget_per_tick;
  bool running_ = false;
  bool stopping_ = false;
  bool closing_ = false;
};

}  // namespace fibloop
