#include <fibloop/async/operation_queue.hpp>

namespace fibloop {

using detail::Ref;
using detail::StateBase;

void OperationQueue::join(StateBase& operation, List::iterator place) {
  intrusive_ptr_add_ref(&operation);
  line_.insert(place, operation);
  ++size_;
}

/// Hands over the line's reference.
Ref<StateBase> OperationQueue::leave(StateBase& operation) {
  operation.unlink();
  --size_;
  return {&operation, /*add_ref=*/false};
}

// A race cancels its losers from the loop. Those that we meet before then, we cancel ourselves.
StateBase* OperationQueue::first_waiter() {
  for (auto next = line_.begin(); next != line_.end();) {
    auto& operation = static_cast<StateBase&>(*next++);
    const detail::Entrant* const entrant = operation.entrant();
    if (entrant != nullptr && entrant->has_lost()) {
      operation.cancel();
    } else if (entrant == nullptr || !entrant->must_stand_back()) {
      return &operation;
    }
  }
  return nullptr;
}

void OperationQueue::retry_line() {
  while (StateBase* const first = first_waiter()) {
    const Ref<StateBase> held = leave(*first);
    first->resume();
    if (first->pending()) return join(*first, line_.begin());
  }
}

void OperationQueue::begin_all() {
  while (!not_begun_.empty()) static_cast<StateBase&>(not_begun_.front()).begin();
}

void OperationQueue::cancel_all() {
  while (!not_begun_.empty()) {
    const Ref<StateBase> first = &static_cast<StateBase&>(not_begun_.front());
    first->unlink();
    first->reject(cancellation());
  }
  while (!line_.empty()) leave(static_cast<StateBase&>(line_.front()))->reject(cancellation());
}

void OperationQueue::report_dropped_item() {
  log_error(std::make_exception_ptr(DroppedValue("a receive or an accept that had begun")));
}

}  // namespace fibloop
