// What coroutines and fibers share: a label, a turn on the thread, and a way to pause.
#pragma once

#include <string>
#include <vector>

#include <fibloop/async/detail/state.hpp>
#include <fibloop/coro/label.hpp>
#include <fibloop/os/scope_exit.hpp>

namespace fibloop::detail {

class Task : public Resource {
 public:
  enum class Kind : std::uint8_t {
    fiber,
    coroutine,
    call,  // A body that returns a promise, from `spawn` until that promise settles.
  };

  /// The task that is running, or null in a plain callback and outside the loop.
  static Task* current() { return running; }
  /// Every task of this thread that has not ended, oldest first.
  static std::vector<Task*> all();
  /// Cancels each task, except those that are cleaning up after a cancellation already.
  static void cancel_all();

  /// Returns true if the task may go on at once, because `source` has settled. Otherwise it must
  /// pause. Either way it calls `end_wait` next.
  bool begin_wait(StateBase& source) {
    if (!source.pending() && Scheduler::spend_budget()) return true;
    join_waiters_of(source);
    return false;
  }

  /// Returns if the task may take the value of `source`, which is null if the wait was broken off.
  /// Otherwise it throws the error, or Cancelled.
  void end_wait(StateBase* source) {
    if (state_.cancel_requested()) [[unlikely]]
      source = weigh_cancellation(source);
    if (source == nullptr || !source->fulfilled()) throw_error_of(source);
  }

  /// The task must pause next, and call `end_yield` when it is back.
  void begin_yield() {
    trace::yields(label_.id);
    state_.wait_for_turn();
  }
  void end_yield() {
    if (!state_.take_cancellation()) return;
    cleaning_up_ = true;
    throw Cancelled();
  }

  const TaskLabel& label() const { return label_; }
  Kind kind() const { return kind_; }
  StateBase& state() const { return state_; }
  TimePoint waiting_since() const { return waiting_since_; }
  /// "task 3 (name)".
  std::string short_label() const;
  void trace_wake_up() const;

  /// When this task ends, `cancel_all` is called before any other gets a turn.
  void make_main() { is_main_ = true; }
  /// Whether `cancel_all` has dealt with it.
  bool told_to_end() const { return told_to_end_; }
  bool cleaning_up() const { return cleaning_up_; }
  /// Whether it has been asked to stop, or works for a task that has.
  bool is_ending() const;
  /// Says, once, that it was cancelled and carried on.
  void report_refusal_to_end();

 protected:
  // Inlined, because a coroutine has no name of its own, and then pays nothing for one.
  [[gnu::always_inline]] Task(StateBase& state, Kind kind, std::string&& name, SourceLine start)
      : state_(state), label_{Scheduler::next_id(), {}, start}, kind_(kind) {
    if (!name.empty()) label_.name = std::move(name);
    if (running != nullptr && running->has_something_to_pass_on()) inherit_from(*running);
    Scheduler::add(*this);
    if (kind != Kind::call) trace::spawned(label_.id, label_.name);
  }
  ~Task() = default;

  /// Calls `body` as this task.
  template <typename Body>
  [[gnu::always_inline]] void take_turn(Body body) {
    const Activity activity(label_.name.empty() ? "an unnamed task" : std::string_view(label_.name),
                            kind_ == Kind::call ? trace::scheduler : label_.id);
    const os::ScopeExit restore([outer = std::exchange(running, this)] { running = outer; });
    body();
  }

  void finish() {
    unlink();
    if (kind_ != Kind::call) trace::ends(label_.id);
    if (is_main_) cancel_all();
  }

  /// For a call, which now waits for the promise that its body returned. If that is a coroutine's,
  /// the two are one task to the user, so the call steps back.
  void hand_over_to(StateBase& returned);

 private:
  bool has_something_to_pass_on() const {
    return cleaning_up_ || started_by_a_clean_up_ || (kind_ == Kind::call && !label_.name.empty());
  }
  void inherit_from(const Task& starter);
  void join_waiters_of(StateBase& source);
  [[noreturn]] void throw_error_of(StateBase* source);
  StateBase* weigh_cancellation(StateBase* source);
  void unwind() final { state_.drop(); }

  static inline constinit thread_local Task* running = nullptr;

  StateBase& state_;
  TaskLabel label_;
  TimePoint waiting_since_;
  Kind kind_;
  bool is_main_ = false;
  bool told_to_end_ = false;
  bool cleaning_up_ = false;  // It has been handed Cancelled.
  bool started_by_a_clean_up_ = false;
  std::uint8_t late_outcomes_ = 0;
  bool reported_ = false;
};

/// A state that is a task: the base of a fiber's, a coroutine's and a call's.
template <typename T, typename TaskKind = Task>
class TaskState : public State<T>, public TaskKind {
 protected:
  using State<T>::end_wait;

  template <typename... Args>
  [[gnu::always_inline]] explicit TaskState(Args&&... args)
      : TaskKind(*this, std::forward<Args>(args)...) {}

 private:
  const Task* task() const final { return this; }
  std::string describe() const final { return this->short_label(); }
};

}  // namespace fibloop::detail
