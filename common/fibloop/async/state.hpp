// What is behind a Promise. Everything that ends in an outcome is such a state: a Deferred, a
// `then`, a coroutine, a fiber. Each can wait for one other state, so waiting and cancelling are
// written once, here.
#pragma once

#include <cstdint>
#include <memory>
#include <stdexcept>
#include <tuple>

#include <boost/smart_ptr/intrusive_ptr.hpp>

#include <fibloop/async/errors.hpp>
#include <fibloop/async/outcome.hpp>
#include <fibloop/loop/loop.hpp>

namespace fibloop::detail {

/// A shared pointer whose count is in the object, and not atomic: promises stay on their thread.
template <typename Pointee>
using Ref = boost::intrusive_ptr<Pointee>;

template <typename Pointee, typename... Args>
Ref<Pointee> make_ref(Args&&... args) {
  if constexpr (sizeof...(Args) == 0) {
    return std::make_unique_for_overwrite<Pointee>().release();  // make_unique would zero it first.
  } else {
    return std::make_unique<Pointee>(std::forward<Args>(args)...).release();
  }
}

// Containers claim to be copyable whatever they hold, so look inside.
template <typename T>
constexpr bool can_copy = std::is_copy_constructible_v<T>;
template <typename T>
constexpr bool can_copy<std::vector<T>> = can_copy<T>;
template <typename T>
constexpr bool can_copy<Outcome<T>> = can_copy<Value<T>>;
template <typename... T>
constexpr bool can_copy<std::tuple<T...>> = std::conjunction_v<std::bool_constant<can_copy<T>>...>;

/// The part of a state that does not depend on its value's type. As a Job it is either in the
/// waiters of its source or in the loop's queue, and that list holds a reference to it.
class Core : public Job {
 public:
  Core() = default;
  Core(const Core&) = delete;
  Core& operator=(const Core&) = delete;
  virtual ~Core() {
    if (error_ && !observed_) report_unobserved(error_);
  }

  bool pending() const { return pending_; }
  bool shared() const { return references_ > 1; }
  void mark_observed() { observed_ = true; }
  const std::exception_ptr& error() const { return error_; }

  /// The first outcome stands; later ones are ignored.
  void reject(std::exception_ptr error);
  /// Rejects with no report if nobody notices.
  void abandon();
  void cancel();

  /// Has the loop call `resume` when `source` has settled, even if it has already.
  void wait_for(Ref<Core> source);
  /// Has the loop call `resume` after the jobs that are queued now.
  void wait_for_turn() {
    ++references_;
    Loop::current().react(*this);
  }

  /// Leaves the list that it waits in, drops its work and is abandoned.
  void give_up() {
    unlink();
    discard();
  }
  /// Goes straight to `end_wait`, for a source that has settled.
  void skip_wait(Ref<Core> source) { source_ = std::move(source); }

  /// In `resume`: the outcome of what was waited for, or Cancelled if the wait was broken off.
  template <typename T>
  Outcome<T> end_wait();
  /// Whether a cancellation is still to be delivered. Asking delivers it.
  bool take_cancellation() { return std::exchange(cancelling_, false); }

  friend void intrusive_ptr_add_ref(Core* core) { ++core->references_; }
  friend void intrusive_ptr_release(Core* core) {
    if (--core->references_ == 0) core->destroy();
  }

 protected:
  virtual void resume() {}
  /// Called by `cancel` on a state that waits for no other.
  virtual void cancel_work() {}
  /// Called when it will never resume, because the loop is going or gone.
  virtual void drop_work() {}
  /// Its lane in a trace, if it has one.
  virtual trace::TaskId lane() const { return trace::scheduler; }

  /// Marks it settled, and queues its waiters.
  void publish() {
    pending_ = false;
    if (!waiters_.empty()) wake_waiters();
  }

 private:
  void run() override;
  void discard() final;
  void destroy();
  void wake_waiters();
  Core* pass_cancellation_on();
  bool in_cancelled_cycle() const;

  std::exception_ptr error_;
  LinkedList<Job> waiters_;
  Ref<Core> source_;
  std::uint32_t references_ = 0;
  bool pending_ = true;
  bool observed_ = false;
  bool cancelling_ = false;
};

template <typename T>
class State : public Core {
 public:
  void settle(Outcome<T>&& outcome) {
    if (!outcome.ok()) return reject(std::move(outcome.error));
    fulfil(std::move(*outcome.value));
  }

  void fulfil(Value<T>&& value) {
    if (!pending()) return;
    value_.emplace(std::move(value));
    publish();
  }

  /// The last one to look gets the value itself, others a copy. If it cannot be copied, the first.
  Outcome<T> outcome() {
    mark_observed();
    if (error()) return {std::nullopt, error()};
    if constexpr (can_copy<Value<T>>) {
      if (shared()) return {value_};
    } else if (!value_) {
      return {std::nullopt, std::make_exception_ptr(std::logic_error(
                                "the promise's value cannot be copied, and has been taken"))};
    }
    return {std::exchange(value_, std::nullopt)};
  }

 private:
  std::optional<Value<T>> value_;
};

template <typename T>
Outcome<T> Core::end_wait() {
  const Ref<Core> source = std::move(source_);
  Outcome<T> outcome = source ? static_cast<State<T>&>(*source).outcome()
                              : Outcome<T>{std::nullopt, std::make_exception_ptr(Cancelled())};
  // A result that arrived in spite of a cancellation is delivered, and the next wait is cancelled.
  if (cancelling_ && is_cancellation(outcome.error)) cancelling_ = false;
  return outcome;
}

}  // namespace fibloop::detail
