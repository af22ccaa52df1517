// A line of operations that wait until they can happen. Channels, locks and sockets are built on
// it.
#pragma once

#include <fibloop/async/detail/gather.hpp>
#include <fibloop/async/operation.hpp>

namespace fibloop {

namespace detail {
struct DoNothing {
  void operator()() const {}
};
}  // namespace detail

/// An operation is a function that attempts something, such as taking an item. It is called when
/// the operation begins. If it cannot act yet, the operation joins the line, and is called again by
/// `retry`. It is never called once the operation has been cancelled, or has lost a race. So
/// whatever it takes has a taker.
class OperationQueue {
 public:
  /// `reason` is for the task dump.
  explicit OperationQueue(WaitReason reason = {"its turn"}) : reason_(reason) {}
  OperationQueue(const OperationQueue&) = delete;
  OperationQueue& operator=(const OperationQueue&) = delete;
  ~OperationQueue() { cancel_all(); }

  /// `attempt()` returns a std::optional<Value<T>>: the result, or nothing to wait. If it throws,
  /// the operation fails. It is not in the line during that call. `on_cancel()` is called when it
  /// has been cancelled, and has left; of the queue it may ask only the `size`. Neither is called
  /// after the queue has gone.
  template <typename T, typename Attempt, typename OnCancel = detail::DoNothing>
  [[gnu::always_inline]] Operation<T> operation(Attempt attempt, OnCancel on_cancel = {}) {
    return Operation<T>(
        new State<T, Attempt, OnCancel>(*this, std::move(attempt), std::move(on_cancel)));
  }

  /// Lets those in line try again, in order, until one has to wait on. Call it after every change
  /// that may let them act, or a newcomer could get ahead of them.
  void retry() {
    if (!line_.empty()) retry_line();
  }

  /// Whether one is in line that could happen now. To an attempt, its rivals in a race could not.
  bool has_waiter() { return !line_.empty() && first_waiter() != nullptr; }
  /// Whether none is in line, not even such a rival.
  bool empty() { return !has_waiter() && line_.empty(); }
  /// It may count some that have just lost a race.
  std::size_t size() const { return size_; }

  /// Begins the operations that have been made and have not begun, as before their owner goes.
  void begin_all();
  /// Rejects those, and the ones in line, with Cancelled.
  void cancel_all();

 private:
  template <typename T, typename Attempt, typename OnCancel>
  class State;
  using List = LinkedList<detail::Job>;

  void join(detail::StateBase& operation, List::iterator place);
  detail::Ref<detail::StateBase> leave(detail::StateBase& operation);
  detail::StateBase* first_waiter();
  void retry_line();
  [[gnu::cold]] static void report_dropped_item();

  List not_begun_;
  List line_;  // It holds a reference to each.
  [[no_unique_address]] WaitReason reason_;
  std::uint32_t size_ = 0;
};

template <typename T, typename Attempt, typename OnCancel>
class OperationQueue::State final : public detail::State<T> {
 public:
  [[gnu::always_inline]] State(OperationQueue& queue, Attempt&& attempt, OnCancel&& on_cancel)
      : detail::State<T>(detail::StateBase::Status::not_begun),
        queue_(queue),
        attempt_(std::move(attempt)),
        on_cancel_(std::move(on_cancel)) {
    queue.not_begun_.push_back(*this);
  }

  [[gnu::always_inline]] ~State() override {
    if (this->holds_item()) report_dropped_item();
  }

 private:
  void handle_begin(detail::Entrant* place) override {
    this->unlink();
    entrant_ = place;
    if (place == nullptr || !place->has_lost()) resume();
    if (this->pending()) queue_.join(*this, queue_.line_.end());
  }

  /// Makes an attempt.
  [[gnu::always_inline]] void resume() override {
    if (entrant_) entrant_->begin_attempt();
    this->fulfil_from(attempt_);
    if (entrant_) entrant_->end_attempt(*this);
  }

  void handle_cancel() override {
    // The line may hold the last reference.
    const detail::Ref<detail::StateBase> held = this->begun() ? queue_.leave(*this) : nullptr;
    this->unlink();
    this->reject(cancellation());
    on_cancel_();
  }

  const detail::Entrant* entrant() const override { return entrant_.get(); }
  std::string describe() const override { return queue_.reason_.to_string(); }

  OperationQueue& queue_;
  detail::Ref<detail::Entrant> entrant_;  // Null unless it is in a race.
  Attempt attempt_;
  [[no_unique_address]] OnCancel on_cancel_;
};

}  // namespace fibloop
