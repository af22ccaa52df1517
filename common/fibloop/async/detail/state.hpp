// What is behind a Promise. Everything that ends in an outcome is such a state: a Deferred, a
// `then`, a coroutine, a fiber. Each can wait for one other state, its source, so waiting and
// cancelling are written once, here. docs/architecture.md draws a state's life.
//
// A state can be made to end early in two ways:
//   cancel  asks. The request travels to the innermost work, and comes back as the error
//           Cancelled. Each state on the way resumes, cleans up, and only then settles.
//   drop    is for a loop that ends. The state never resumes: its work is destroyed where it is.
//
// A state is made with `new`, and deletes itself when the last reference to it goes. References are
// held by its promises, by the states that wait for it, and by the list that it waits in. So a
// task that nobody holds still lives: it is always running, or in some list.
#pragma once

#include <cstdint>
#include <memory>
#include <stdexcept>
#include <string>
#include <tuple>

#include <boost/smart_ptr/intrusive_ptr.hpp>

#include <fibloop/async/errors.hpp>
#include <fibloop/async/outcome.hpp>
#include <fibloop/loop/detail/scheduler.hpp>
#include <fibloop/util/block_cache.hpp>

namespace fibloop::detail {

/// A shared pointer whose count is in the object, and not atomic: promises stay on their thread.
template <typename Pointee>
using Ref = boost::intrusive_ptr<Pointee>;

// Containers claim to be copyable whatever they hold, so look inside.
template <typename T>
constexpr bool can_copy = std::is_copy_constructible_v<T>;
template <typename T>
constexpr bool can_copy<std::vector<T>> = can_copy<T>;
template <typename T>
constexpr bool can_copy<std::optional<T>> = can_copy<T>;
template <typename T>
constexpr bool can_copy<Outcome<T>> = can_copy<Value<T>>;
template <typename... T>
constexpr bool can_copy<std::tuple<T...>> = std::conjunction_v<std::bool_constant<can_copy<T>>...>;

class Task;

/// The part of a state that does not depend on its value's type. While it waits, it is a Job in
/// its source's list of waiters, and then in the loop's queue. That list holds a reference to it.
class StateBase : public Job, public Recycled {
 public:
  /// What becomes of its source when this state is cancelled.
  enum class Waiting : std::uint8_t {
    normally,         // The source is cancelled too, unless others wait for it.
    behind_a_shield,  // The source is spared, and only the wait is broken off.
    to_the_end,       // Nothing happens.
    as_an_onlooker,   // It is never cancelled, and does not count as one of those others.
  };

  StateBase() = default;
  StateBase(const StateBase&) = delete;
  StateBase& operator=(const StateBase&) = delete;
  virtual ~StateBase() {
    if (failure_) report_failure();
  }

  bool pending() const { return status_ == Status::pending; }
  bool fulfilled() const { return status_ == Status::fulfilled; }
  bool rejected() const { return status_ == Status::rejected; }
  /// Only once it is rejected.
  const std::exception_ptr& error() const { return failure_->error; }
  /// The task that the error first left, or nothing. Only once it is rejected.
  const std::string& failed_task() const { return failure_->task; }

  bool shared() const { return references_ > 1; }
  /// Somebody has seen the outcome, so an error need not be reported.
  void mark_observed() { observed_ = true; }
  bool observed() const { return observed_; }
  Waiting waiting() const { return waiting_; }
  const ThreadCheck& thread() const { return thread_; }

  /// The first outcome stands; later ones are ignored.
  void reject(std::exception_ptr error);
  void cancel();
  void drop() final;

  /// Has the loop call `resume` when `source` has settled, even if it has already.
  void wait_for(Ref<StateBase> source);
  /// Has the loop call `resume` after the jobs that are queued now.
  void wait_for_turn() {
    ++references_;
    Scheduler::queue_reaction(*this);
  }
  /// Like `end_wait`, but leaves the outcome where it is. Null if the wait was broken off.
  Ref<StateBase> take_source() { return std::move(source_); }
  /// In `resume`: the outcome of the source, or Cancelled if the wait was broken off.
  template <typename T>
  Outcome<T> end_wait() {
    return receive<T>(take_source().get());
  }
  /// The outcome of a state that has settled, or Cancelled for null.
  template <typename T>
  Outcome<T> receive(StateBase* source);
  /// The same, for a source that has no value.
  std::exception_ptr receive_error(StateBase* source);

  /// True from `cancel` until the state is handed the error Cancelled. Meanwhile it passes the
  /// request to each source that it waits for.
  bool cancel_requested() const { return cancel_requested_; }
  /// The same, for a caller that tells it now.
  bool take_cancellation() {
    const bool requested = cancel_requested_;
    cancel_requested_ = false;
    return requested;
  }

  /// Whether a wait for it that began now would end in a Cancelled that was meant for others.
  /// Only once it is rejected.
  bool would_cancel_a_bystander() const;
  /// Whether its source has failed with an error other than Cancelled, which it has yet to take.
  bool has_error_to_take() const;

  /// For the task dump: what a task that waits for this state is waiting for.
  virtual std::string describe() const;
  /// What this state itself waits for. Null if it runs, is queued to run, or is a leaf.
  const StateBase* pending_source() const {
    return source_ && source_->pending() ? source_.get() : nullptr;
  }
  /// Null unless it is a fiber or a coroutine.
  virtual const Task* task() const { return nullptr; }
  /// Whether anything is lost if nobody takes its value.
  virtual bool value_matters() const { return false; }

  friend void intrusive_ptr_add_ref(StateBase* state) { ++state->references_; }
  friend void intrusive_ptr_release(StateBase* state) {
    if (--state->references_ == 0) state->destroy();
  }

 protected:
  enum class Status : std::uint8_t { pending, fulfilled, rejected };
  explicit StateBase(Status status) : status_(status) {}

  virtual void resume() {}
  /// A cancellation has reached the innermost work: this state, which waits for no other.
  virtual void handle_cancel() {}
  /// It will never resume. Destroy the work.
  virtual void handle_drop() {}

  void mark_fulfilled() {
    status_ = Status::fulfilled;
    if (!waiters_.empty()) wake_waiters();
  }
  /// Like `wait_for`, for a promise that this one is to settle as. Refuses a circle.
  void adopt(Ref<StateBase> source);
  void set_waiting(Waiting manner) { waiting_ = manner; }
  void mark_unobserved() { observed_ = false; }

 private:
  struct Failure {
    std::exception_ptr error;
    std::string task;
  };

  void run() override;
  void destroy();
  void wake_waiters();
  void drop_waiters();
  StateBase* pass_cancellation_on();
  bool others_wait_for_source() const;
  bool in_cancelled_cycle() const;
  [[gnu::cold]] void report_failure() const;

  // Before it is rejected: the last error from a source, in case this state fails with it too.
  std::unique_ptr<Failure> failure_;
  LinkedList<Job> waiters_;
  Ref<StateBase> source_;
  std::uint32_t references_ = 0;
  ThreadCheck thread_;
  Status status_ = Status::pending;
  bool observed_ : 1 = false;
  bool cancel_requested_ : 1 = false;
  bool ever_cancelled_ : 1 = false;
  Waiting waiting_ : 2 = Waiting::normally;
};

template <typename T>
class State : public StateBase {
 public:
  State() = default;
  /// Fulfilled from the start.
  explicit State(Value<T>&& value) : State(std::in_place, std::move(value)) {}
  /// The same, with the value made in place from these arguments.
  template <typename... Args>
  explicit State(std::in_place_t tag, Args&&... args)
      : StateBase(Status::fulfilled), value_(tag, std::forward<Args>(args)...) {}

  void settle(Outcome<T>&& outcome) {
    if (!outcome.ok()) return reject(std::move(outcome.error));
    fulfil(std::move(*outcome.value));
  }

  template <typename From = Value<T>>
  void fulfil(From&& value) {
    if (!pending()) return;
    value_.emplace(std::forward<From>(value));
    mark_fulfilled();
  }

  /// The last one to look gets the value itself, others a copy. If it cannot be copied, the first.
  Outcome<T> outcome() {
    mark_observed();
    if (rejected()) return {std::nullopt, error()};
    if constexpr (can_copy<Value<T>>) {
      if (shared()) return {value_};
    } else if (!value_) {
      return {std::nullopt, std::make_exception_ptr(std::logic_error(
                                "the promise's value cannot be copied, and has been taken"))};
    }
    return {std::exchange(value_, std::nullopt)};
  }

  /// `outcome().take()` for one that is fulfilled, without the moves in between.
  T take_value() {
    mark_observed();
    if constexpr (!std::is_void_v<T>) {
      const bool a_move_copies =
          std::is_trivially_copy_constructible_v<T> && std::is_trivially_move_constructible_v<T>;
      if ((shared() && !a_move_copies) || !value_) return take_shared_value();
      return std::move(*value_);
    }
  }

  bool value_matters() const override { return !std::is_void_v<T>; }

  /// Undoes the `outcome` that took this value.
  void restore(Value<T>&& value) {
    value_.emplace(std::move(value));
    mark_unobserved();
  }

 private:
  [[gnu::noinline]] T take_shared_value() { return outcome().take(); }

  std::optional<Value<T>> value_;
};

/// One such state can serve a whole thread, since nothing about it ever changes.
class FulfilledVoid {
 public:
  static Ref<State<void>> get() { return shared != nullptr ? shared : make(); }

 private:
  static Ref<State<void>> make();
  static inline constinit thread_local State<void>* shared = nullptr;
};

template <typename T>
Outcome<T> StateBase::receive(StateBase* source) {
  // A value that arrived in spite of a cancellation is delivered, and the next wait is cancelled.
  if (source != nullptr && source->fulfilled()) return static_cast<State<T>&>(*source).outcome();
  return {std::nullopt, receive_error(source)};
}

}  // namespace fibloop::detail
