// The event loop: it sleeps until something is due, and then calls back whoever waits for that.
#pragma once

#include <array>
#include <deque>
#include <exception>
#include <memory>
#include <optional>
#include <string>

#include <fibloop/loop/activity.hpp>
#include <fibloop/loop/clock.hpp>
#include <fibloop/loop/detail/explorer.hpp>
#include <fibloop/loop/detail/job.hpp>
#include <fibloop/loop/detail/poller.hpp>
#include <fibloop/loop/detail/resource.hpp>
#include <fibloop/loop/detail/signals.hpp>
#include <fibloop/loop/detail/timer_queue.hpp>
#include <fibloop/loop/handle.hpp>
#include <fibloop/loop/mailbox.hpp>
#include <fibloop/loop/stall.hpp>

namespace fibloop {

namespace detail {
struct Scheduler;
}

struct LoopOptions {
  std::string backend = "auto";  ///< Or one of `backend_names()`.
  Clock* clock = nullptr;        ///< Replaces the real clock. It must outlive the loop.
  bool spin = true;              ///< Whether to poll briefly before sleeping; see spinner.hpp.
  std::size_t stack_size = std::size_t{256} * 1024;  ///< For each fiber, unless `spawn` says.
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
  /// Waits for pool jobs that have begun, unwinds suspended tasks, drops callbacks without calling
  /// them, and sends the output that is still queued.
  ~Loop();

  /// This thread's loop. If it has none, it gets a default one for the rest of its life.
  static Loop& current() { return instance != nullptr ? *instance : make_default(); }
  /// This thread's loop, or null.
  static Loop* existing() { return instance; }

  /// Ticks until `stop`, or until only background callbacks are left. Without an error handler, a
  /// callback's exception leaves `run`; a later `run` carries on with the rest.
  void run();
  /// Makes `run` return at the end of this tick.
  void stop();
  bool running() const { return running_; }
  /// Whether `run` would find anything to do or to wait for.
  bool has_work() const;
  /// Whether it is ending. Then no callback runs any more, and every wait throws Cancelled.
  bool closing() const { return closing_; }

  /// Calls back in the next tick.
  void defer(Callback call) {
    thread_.require("the loop");
    deferred_.push_back(std::move(call));
  }
  /// Like `defer`, from any thread. A loop that only expects posts needs `keep_alive`.
  void post(Callback call) { mailbox_->post(std::move(call)); }
  /// For a thread that posts, and may outlive the loop.
  const std::shared_ptr<Mailbox>& mailbox() const { return mailbox_; }
  /// Keeps `run` from returning while the handle lasts.
  Handle keep_alive();
  /// Like `keep_alive`, for work that another thread or program is doing now. While the handle
  /// lasts, a virtual clock really waits for each timer, so that the work can end first.
  Handle hold_clock();

  TimePoint now() const { return clock_.now(); }
  /// Calls back once, never early.
  Handle at(TimePoint deadline, Callback callback);
  Handle after(Delay delay, Callback callback);
  /// Calls back `interval` after now, and then `interval` after the start of each call.
  Handle every(Delay interval, Callback callback);

  /// Calls back in every tick in which the descriptor is ready. Cancel before closing it.
  Handle watch(int descriptor, os::Direction direction, Callback callback);
  /// Calls back while a socket has failed or hung up, whatever waits to be read. The select backend
  /// cannot tell, and never calls back.
  Handle watch_errors(int descriptor, Callback callback);
  /// Only descriptors below this number can be watched.
  int descriptor_ceiling() const { return poller_.ceiling(); }

  Handle on_signal(int signal, Callback callback);

  /// Gets the exceptions that leave callbacks, and the loop goes on.
  void on_error(Function<void(std::exception_ptr)> handler) { error_handler_ = std::move(handler); }

  /// Reports each tick that outlasts `threshold`, while it still blocks.
  void detect_stalls(Delay threshold, StallHandler handler = log_stall);

 private:
  friend class Handle;
  friend struct detail::Scheduler;

  // Enough for ordinary chains to finish at once, yet an endless one cannot keep the loop from I/O.
  static constexpr int budget_per_tick = 256;
  static constexpr int budget_per_callback = 16;

  using ReadBuffer = std::array<char, std::size_t{64} * 1024>;

  // In loop.cpp.
  static Loop& make_default();
  static void handle_fork(bool in_child);
  detail::Key add(detail::Source source, detail::Subject subject, Callback&& callback);
  detail::Key add_one_shot(TimePoint deadline, Callback&& callback);
  Handle add_watcher(int descriptor, detail::Source source, Callback&& callback);
  Callback remove(detail::Key key);
  void plan_to_trim_spares();
  void trim_stacks();
  void trim_after(Duration delay, Callback step);

  // In tick.cpp.
  void run_until(Function<bool()> done);
  void tick();
  void run_deferred_calls(std::size_t count);
  void run_timers();
  std::span<const Readiness> poll();
  std::span<const Readiness> poll_on_own_clock(TimePoint deadline);
  void run_watchers(std::span<const Readiness> ready);
  void run_signal_listeners();
  void run_first(LinkedList<detail::Job>& jobs);
  void run_reactions();
  void call_registered(detail::Key key, bool again);
  template <typename Call>
  void guarded(Call call);
  bool has_queued_work() const;
  bool spend_budget() {
    detail::Explorer::step();
    return --budget_ >= 0 && !closing_;
  }

  // In ending.cpp.
  void end();
  void end_at_exit();
  void drop_everything();
  bool drop_callbacks();
  bool drop_jobs();
  void send_remaining_output();
  void for_each_resource(Function<void(detail::Resource&)> step);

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
  LinkedList<detail::Job> reactions_;
  LinkedList<detail::Job> flushes_;
  LinkedList<detail::Job> due_flushes_;
  LinkedList<detail::Resource> resources_;
  Function<void(std::exception_ptr)> error_handler_;
  Function<bool()> done_;
  std::unique_ptr<detail::StallDetector> stall_detector_;
  std::unique_ptr<ReadBuffer> read_buffer_ = std::make_unique_for_overwrite<ReadBuffer>();
  std::size_t stack_size_;
  Handle trimmer_;
  std::optional<TimePoint> rough_time_;
  std::uint64_t first_new_id_ = 0;  // Ids from here on were given out during this tick.
  TimePoint timer_phase_time_;
  std::size_t clock_holds_ = 0;
  std::int64_t budget_ = budget_per_tick;
  ThreadCheck thread_;
  bool has_new_resources_ = false;
  bool running_ = false;
  bool stopping_ = false;
  bool closing_ = false;
};

}  // namespace fibloop
