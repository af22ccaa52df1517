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
  /// Cancels the tasks, each once in its life, and returns those that are to end now. The ones that
  /// a clean-up has started are left for a later call, when that clean-up is over.
  static std::vector<Ref<StateBase>> cancel_all();

  /// Whether its next wait will throw Cancelled: it has been cancelled, or it is a coroutine that a
  /// cancelled task has just called.
  bool cancellation_pending() const {
    return state_.cancel_requested() || (caller_ != nullptr && caller_->cancellation_pending());
  }

  // A wait takes three calls. If `try_wait` says true, the task skips `begin_wait` and its pause.

  /// Begins an operation, unless the task is cancelled. Returns whether there is an outcome.
  [[gnu::always_inline]] bool try_wait(StateBase& source) {
    if (!Scheduler::spend_budget()) return false;
    if (!source.begun() && !cancellation_pending()) source.begin();
    return !source.pending();
  }
  /// The task must pause next. `place` is the line that waits, for the task dump.
  void begin_wait(StateBase& source, SourceLine place);
  /// Returns if the task may take the value of `source`. Otherwise throws the error, or Cancelled.
  void end_wait(StateBase& source) {
    if (!source.fulfilled()) throw_error_of(source);
  }

  /// The task must pause next, and call `end_yield` when it is back.
  void begin_yield() {
    trace::yields(label_.id);
    state_.wait_for_turn();
  }
  void end_yield() {
    if (state_.take_cancellation()) throw Cancelled();
  }

  const TaskLabel& label() const { return label_; }
  Kind kind() const { return kind_; }
  StateBase& state() const { return state_; }
  TimePoint waiting_since() const { return waiting_since_; }
  SourceLine waiting_at() const { return {waiting_file_, waiting_line_}; }
  /// "task 3 (name)".
  std::string short_label() const;
  void trace_wake_up() const;

  /// When this task ends, `cancel_all` is called before any other gets a turn.
  void make_main() { is_main_ = true; }
  /// Whether it has been cancelled, or was started by a task that had been.
  bool is_winding_down() const { return state_.was_cancelled() || started_by_a_clean_up_; }

 protected:
  // Inlined, because a coroutine has no name of its own, and then pays nothing for one.
  [[gnu::always_inline]] Task(StateBase& state, Kind kind, std::string&& name, SourceLine start)
      : state_(state), label_{Scheduler::next_id(), {}, start}, kind_(kind) {
    if (!name.empty()) label_.name = std::move(name);
    if (running != nullptr) inherit_from(*running);
    Scheduler::add(*this);
    if (kind != Kind::call) trace::spawned(label_.id, label_.name);
  }
  ~Task() = default;

  /// Calls `body` as this task.
  template <typename Body>
  [[gnu::always_inline]] void take_turn(Body body) {
    const Activity activity(label_.name.empty() ? "an unnamed task" : std::string_view(label_.name),
                            kind_ == Kind::call ? trace::scheduler : label_.id);
    caller_ = std::exchange(running, this);
    const os::ScopeExit restore([this] { running = caller_; });
    body();
  }

  void finish() {
    unlink();
    if (kind_ != Kind::call) trace::ends(label_.id);
    if (is_main_) cancel_all();
  }

  /// For a call, which now waits for the promise that its body returned. If that is a coroutine's,
  /// the user sees one task, so the coroutine takes the call's place in the list of tasks.
  void hand_over_to(StateBase& returned);

 private:
  void inherit_from(const Task& starter) {
    started_by_a_clean_up_ = starter.is_winding_down();
    // A coroutine that `spawn` calls has the name that `spawn` was given.
    if (kind_ == Kind::coroutine && starter.kind_ == Kind::call) label_.name = starter.label_.name;
  }
  [[noreturn]] void throw_error_of(StateBase& source);
  void unwind() final { state_.drop(); }

  static inline constinit thread_local Task* running = nullptr;

  StateBase& state_;
  TaskLabel label_;
  Task* caller_ = nullptr;  // During a turn: the task inside whose own turn that is, if any.
  TimePoint waiting_since_;
  const char* waiting_file_ = nullptr;
  int waiting_line_ = 0;
  Kind kind_;
  bool is_main_ = false;
  bool started_by_a_clean_up_ = false;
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
