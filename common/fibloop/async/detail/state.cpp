#include <fibloop/async/detail/state.hpp>

#include <algorithm>

#include <fibloop/async/detail/task.hpp>
#include <fibloop/os/scope_exit.hpp>

namespace fibloop::detail {

// Settling.

void StateBase::reject(std::exception_ptr error) {
  if (!pending()) return;
  if (!error) {
    error = std::make_exception_ptr(std::logic_error("rejected with an empty exception_ptr"));
  }
  const bool passed_on = failure_ && failure_->error == error;
  if (!passed_on) failure_ = std::make_unique<Failure>(Failure{std::move(error), ""});
  if (const Task* const self = task(); self != nullptr && failure_->task.empty()) {
    if (!is_cancellation(failure_->error)) failure_->task = fmt::format("{}", self->label());
  }
  status_ = Status::rejected;
  wake_waiters();
}

void StateBase::wake_waiters() {
  if (Loop::existing() == nullptr) return drop_waiters();
  while (!waiters_.empty()) {
    auto& waiter = static_cast<StateBase&>(waiters_.front());
    waiters_.pop_front();
    if (trace::enabled() && waiter.task() != nullptr) waiter.task()->trace_wake_up();
    Scheduler::queue_reaction(waiter);
  }
}

// A Deferred may outlive its loop. Dropping one waiter drops the next of a chain, so they are all
// gathered in one list: recursion down a long chain would overflow the stack.
void StateBase::drop_waiters() {
  static constinit thread_local LinkedList<Job>* being_dropped = nullptr;
  if (being_dropped != nullptr) return being_dropped->splice(being_dropped->end(), waiters_);
  LinkedList<Job> waiters(std::move(waiters_));
  being_dropped = &waiters;
  const os::ScopeExit finish([] { being_dropped = nullptr; });
  while (!waiters.empty()) waiters.front().drop();
}

void StateBase::report_failure() const {
  if (rejected() && !observed_) report_unobserved(error(), failure_->task);
}

void StateBase::log_if_unobserved() {
  if (!observed_) log_error(error(), failure_->task);
  mark_observed();
}

void StateBase::destroy() { delete this; }

// Waiting.

void StateBase::wait_for(Ref<StateBase> source) {
  source_ = std::move(source);
  join_source();
  if (!cancel_requested_) return;
  if (StateBase* const next = pass_cancellation_on()) next->cancel();
}

void StateBase::adopt(const Ref<StateBase>& source) {
  for (const StateBase* link = source.get(); link != nullptr; link = link->pending_source()) {
    if (link == this) {
      source->mark_observed();  // It is about to fail with this same error.
      throw std::logic_error("a handler returned a promise that waits for it");
    }
    // Fibers and coroutines that wait for each other are a deadlock, which the task dump shows.
    if (link->task() != nullptr && link->task()->kind() != Task::Kind::call) break;
  }
  wait_for(source);
  source->begin();
}

void StateBase::run() {
  const Ref<StateBase> self(this, /*add_ref=*/false);  // Takes over the queue's reference.
  resume();
}

std::exception_ptr StateBase::receive_error(StateBase* source) {
  if (source != nullptr) source->mark_observed();
  std::exception_ptr error = source != nullptr ? source->error() : cancellation();
  if (source != nullptr && !source->failure_->task.empty()) {
    failure_ = std::make_unique<Failure>(*source->failure_);
  }
  if (cancel_requested_ && is_cancellation(error)) cancel_requested_ = false;
  return error;
}

std::string StateBase::describe() const {
  const StateBase* link = pending_source();
  while (link != nullptr && link->pending_source() != nullptr && link->task() == nullptr) {
    link = link->pending_source();
  }
  return link != nullptr ? link->describe() : "a promise";
}

// Ending early.

void StateBase::cancel() {
  thread_.require("a promise");
  Ref<StateBase> state = this;
  while (state && state->pending() && !state->cancel_requested_) {
    state->cancel_requested_ = true;
    state->was_cancelled_ = true;
    if (!state->source_) return state->handle_cancel();
    if (!state->begun()) {  // Wait for the source, so that the handler gets its Cancelled.
      state->mark_begun();
      state->join_source();
    }
    state = state->pass_cancellation_on();
  }
}

/// Returns the source if it is to be cancelled too.
StateBase* StateBase::pass_cancellation_on() {
  if (!source_->pending() || cancel_policy_ == CancelPolicy::ignore) return nullptr;
  if (cancel_policy_ == CancelPolicy::pass_on && !others_need_source() && !in_cancelled_cycle()) {
    return source_.get();
  }
  // Others still want the source, or it waits for us in turn: break off this wait alone.
  unlink();
  source_.reset();
  Scheduler::queue_reaction(*this);
  return nullptr;
}

bool StateBase::others_need_source() const {
  return std::ranges::any_of(source_->waiters_, [this](const Job& job) {
    const auto& waiter = static_cast<const StateBase&>(job);
    return &waiter != this && waiter.needs_source();
  });
}

bool StateBase::in_cancelled_cycle() const {
  const StateBase* link = source_.get();
  while (link != nullptr && link != this && link->cancel_requested_) link = link->source_.get();
  return link == this;
}

void StateBase::drop() {
  const Ref<StateBase> self(this, /*add_ref=*/!is_linked());  // Takes over the list's reference.
  unlink();
  if (source_) source_->mark_observed();  // Its error may only say that the program is ending.
  source_.reset();
  handle_drop();
  reject(cancellation());
}

}  // namespace fibloop::detail
