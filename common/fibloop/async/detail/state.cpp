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
    if (!self->label().name.empty()) failure_->task = fmt::format("{}", self->label());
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
  if (rejected() && !observed_) report_unobserved(error(), failed_task());
}

Ref<State<void>> FulfilledVoid::make() {
  Ref<State<void>> state = new State<void>(std::monostate());
  // Made once. After the thread has destroyed it, each caller gets a state of its own.
  thread_local const struct Owner {
    explicit Owner(Ref<State<void>> first) : kept(std::move(first)) { shared = kept.get(); }
    ~Owner() { shared = nullptr; }
    Ref<State<void>> kept;
  } owner(state);
  return state;
}

void StateBase::destroy() { delete this; }

// Waiting.

void StateBase::wait_for(Ref<StateBase> source) {
  ++references_;
  source_ = std::move(source);
  if (!source_->pending()) return Scheduler::queue_reaction(*this);
  source_->waiters_.push_back(*this);
  if (!cancel_requested_) return;
  if (StateBase* const next = pass_cancellation_on()) next->cancel();
}

void StateBase::adopt(Ref<StateBase> source) {
  for (const StateBase* link = source.get(); link != nullptr; link = link->pending_source()) {
    if (link == this) {
      source->mark_observed();  // It is about to fail with this same error.
      throw std::logic_error("a handler returned a promise that waits for it");
    }
    // Fibers and coroutines that wait for each other are a deadlock, which the task dump shows.
    if (link->task() != nullptr && link->task()->kind() != Task::Kind::call) break;
  }
  wait_for(std::move(source));
}

void StateBase::run() {
  const Ref<StateBase> self(this, /*add_ref=*/false);  // Takes over the queue's reference.
  resume();
}

std::exception_ptr StateBase::receive_error(StateBase* source) {
  if (source != nullptr) source->mark_observed();
  std::exception_ptr error = source != nullptr ? source->error() : cancellation();
  if (source != nullptr && !source->failed_task().empty()) {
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
    state->ever_cancelled_ = true;
    if (!state->source_) return state->handle_cancel();
    state = state->pass_cancellation_on();
  }
}

// A promise whose owner has closed, as a listener does, was never cancelled, and does not count.
bool StateBase::would_cancel_a_bystander() const {
  if (!ever_cancelled_ || !is_cancellation(error())) return false;
  const Task* const waiter = Task::current();
  return waiter != nullptr && !waiter->is_ending();
}

bool StateBase::has_error_to_take() const {
  return source_ && source_->rejected() && !is_cancellation(source_->error());
}

/// Returns the source if it is to be cancelled too.
StateBase* StateBase::pass_cancellation_on() {
  if (!source_->pending() || waiting_ == Waiting::to_the_end) return nullptr;
  if (waiting_ == Waiting::normally && !others_wait_for_source() && !in_cancelled_cycle()) {
    return source_.get();
  }
  // Others still want the source, or it waits for us in turn: break off this wait alone.
  unlink();
  source_.reset();
  Scheduler::queue_reaction(*this);
  return nullptr;
}

bool StateBase::others_wait_for_source() const {
  return std::ranges::any_of(source_->waiters_, [this](const Job& job) {
    const auto& waiter = static_cast<const StateBase&>(job);
    return &waiter != this && waiter.waiting_ != Waiting::as_an_onlooker;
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
