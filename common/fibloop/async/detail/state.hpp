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
// task that nobody holds still lives: it is always running, or in some list. An operation that has
// not begun is in no such list, and goes with its last promise.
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
constexpr bool can_copy<std::tuple<T...>> = (can_copy<T> && ...);
template <typename... T>
constexpr bool can_copy<std::variant<T...>> = (can_copy<T> && ...);

/// Whether a value of this type is lost if nobody takes it. A void or a bool is only a status.
template <typename T>
constexpr bool is_item = !std::is_void_v<T> && !std::is_same_v<T, bool>;

class Entrant;
class Task;

/// What becomes of a state's source when the state is cancelled.
enum class CancelPolicy : std::uint8_t {
  pass_on,    // The source is cancelled too, unless others wait for it.
  break_off,  // The source is spared, and the state stops waiting for it.
  ignore,     // The source is spared, and the state waits on.
};

/// The part of a state that does not depend on its value's type. While it waits, it is a Job in
/// its source's list of waiters, and then in the loop's queue. That list holds a reference to it.
class StateBase : public Job, public Recycled {
 public:
  enum class Status : std::uint8_t { not_begun, pending, fulfilled, rejected };

  explicit StateBase(Status status = Status::pending) : status_(status) {}
  /// A state that will wait for `source` once it has begun.
  explicit StateBase(Ref<StateBase> source)
      : source_(std::move(source)), status_(Status::not_begun) {}
  StateBase(const StateBase&) = delete;
  StateBase& operator=(const StateBase&) = delete;
  [[gnu::always_inline]] virtual ~StateBase() {
    if (failure_) report_failure();
    // A long chain that never began goes link by link, since recursion would overflow the stack.
    while (source_ && !source_->begun() && !source_->shared()) source_ = source_->take_source();
  }

  bool begun() const { return status_ != Status::not_begun; }
  /// It has no outcome yet, whether or not it has begun.
  bool pending() const { return status_ <= Status::pending; }
  bool fulfilled() const { return status_ == Status::fulfilled; }
  bool rejected() const { return status_ == Status::rejected; }
  /// Whether it was rejected with an error other than Cancelled.
  bool failed() const { return rejected() && !is_cancellation(error()); }
  /// Only once it is rejected.
  const std::exception_ptr& error() const { return failure_->error; }

  bool shared() const { return references_ > 1; }
  /// Somebody has seen the outcome, so an error need not be reported.
  void mark_observed() { observed_ = true; }
  bool observed() const { return observed_; }
  /// Logs its error with the task that it came from, unless somebody has seen it.
  void log_if_unobserved();
  const ThreadCheck& thread() const { return thread_; }

  /// Begins it, and the sources of it that have not begun. `entrant` is its place in a race.
  void begin(Entrant* entrant = nullptr) {
    for (StateBase* link = this; !link->begun(); link = link->source_.get()) {
      link->mark_begun();
      if (!link->source_) return link->handle_begin(entrant);
      link->join_source();
    }
  }
  /// The first outcome stands; later ones are ignored.
  void reject(std::exception_ptr error);
  void cancel();
  void drop() final;

  /// Its wait is over. For an operation in a queue, that means to try again.
  virtual void resume() {}
  /// Has the loop call `resume` when `source` has settled, even if it has already. If this state
  /// is being cancelled, so is the source.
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
  Outcome<T> end_wait();
  /// The error of a source that was rejected, or Cancelled for null.
  std::exception_ptr receive_error(StateBase* source);

  /// True from `cancel` until the state is handed the error Cancelled.
  bool cancel_requested() const { return cancel_requested_; }
  /// Returns `cancel_requested`, and clears it: the caller is about to hand over that error.
  bool take_cancellation() {
    const bool requested = cancel_requested_;
    cancel_requested_ = false;
    return requested;
  }
  /// True from `cancel` on, for good.
  bool was_cancelled() const { return was_cancelled_; }

  /// For the task dump: what a task that waits for this state is waiting for.
  virtual std::string describe() const;
  /// What it waits for, or has waited for and not yet heard from. Null if it runs or is a leaf.
  const StateBase* source() const { return source_.get(); }
  const StateBase* pending_source() const {
    return source_ && source_->pending() ? source_.get() : nullptr;
  }
  /// Null unless it is a fiber or a coroutine.
  virtual const Task* task() const { return nullptr; }
  /// Null unless it is an operation in a race.
  virtual const Entrant* entrant() const { return nullptr; }
  /// Whether it has an item that nobody has taken.
  virtual bool holds_item() const { return false; }

  friend void intrusive_ptr_add_ref(StateBase* state) { ++state->references_; }
  friend void intrusive_ptr_release(StateBase* state) {
    if (--state->references_ == 0) state->destroy();
  }

 protected:
  /// `begin` has reached the innermost work: this state, which waits for no other.
  virtual void handle_begin(Entrant* /*entrant*/) {}
  /// `cancel` has reached the innermost work, which may not have begun.
  virtual void handle_cancel() {}
  /// It will never resume. Destroy the work.
  virtual void handle_drop() {}
  /// Whether its wait is a reason to spare its source when another waiter is cancelled.
  virtual bool needs_source() const { return true; }

  void mark_begun() { status_ = Status::pending; }
  void mark_fulfilled() {
    status_ = Status::fulfilled;
    if (!waiters_.empty()) wake_waiters();
  }
  /// Begins and waits for a promise that this one is to settle as. Refuses a circle.
  void adopt(const Ref<StateBase>& source);
  void set_cancel_policy(CancelPolicy policy) { cancel_policy_ = policy; }

 private:
  struct Failure {
    std::exception_ptr error;
    std::string task;  // The one that the error first left, if any.
  };

  void join_source() {
    if (!source_->pending()) return wait_for_turn();
    ++references_;
    source_->waiters_.push_back(*this);
  }
  void run() override;
  void destroy();
  void wake_waiters();
  void drop_waiters();
  StateBase* pass_cancellation_on();
  bool others_need_source() const;
  bool in_cancelled_cycle() const;
  [[gnu::cold]] void report_failure() const;

  // Before it is rejected: the last error from a source, in case this state fails with it too.
  std::unique_ptr<Failure> failure_;
  LinkedList<Job> waiters_;
  Ref<StateBase> source_;
  std::uint32_t references_ = 0;
  ThreadCheck thread_;
  Status status_;
  CancelPolicy cancel_policy_ : 2 = CancelPolicy::pass_on;
  bool observed_ : 1 = false;
  bool cancel_requested_ : 1 = false;
  bool was_cancelled_ : 1 = false;
};

template <typename T>
class State : public StateBase {
 public:
  using StateBase::StateBase;
  [[gnu::always_inline]] ~State() override = default;

  void settle(Outcome<T>&& outcome) {
    if (!outcome.ok()) return reject(std::move(outcome.error));
    fulfil(std::move(*outcome.value));
  }

  void fulfil(Value<T>&& value) {
    if (!pending()) return;
    value_.emplace(std::move(value));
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

  /// `outcome().take()`, without the moves in between if it can be.
  T take_value() {
    if (shared() || !value_) return take_from_outcome();
    mark_observed();
    if constexpr (!std::is_void_v<T>) return std::move(*value_);
  }

  bool holds_item() const final {
    if (!is_item<T> || !fulfilled() || observed()) return false;
    if constexpr (requires { value_->has_value(); }) return value_->has_value();
    return true;
  }

 protected:
  /// Fulfils it if `attempt()` gives a value, which is made in place.
  template <typename Attempt>
  [[gnu::always_inline]] void fulfil_from(Attempt& attempt) {
    try {
      ::new (&value_) std::optional<Value<T>>(attempt());  // The old one is empty.
    } catch (...) {
      std::construct_at(&value_);
      return reject(std::current_exception());
    }
    if (value_) mark_fulfilled();
  }

 private:
  [[gnu::noinline]] T take_from_outcome() { return outcome().take(); }

  std::optional<Value<T>> value_;
};

// A value that arrived in spite of a cancellation is delivered, and the next wait is cancelled.
template <typename T>
Outcome<T> StateBase::end_wait() {
  const Ref<StateBase> source = take_source();
  if (source && source->fulfilled()) return static_cast<State<T>&>(*source).outcome();
  return {std::nullopt, receive_error(source.get())};
}

}  // namespace fibloop::detail
