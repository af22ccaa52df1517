#include <fibloop/async/state.hpp>

#include <fibloop/os/scope_exit.hpp>

namespace fibloop::detail {

void Core::reject(std::exception_ptr error) {
  if (!pending_) return;
  error_ = error
               ? std::move(error)
               : std::make_exception_ptr(std::logic_error("rejected with an empty exception_ptr"));
  publish();
}

void Core::abandon() {
  if (!pending_) return;
  mark_observed();
  reject(std::make_exception_ptr(Cancelled()));
}

void Core::wait_for(Ref<Core> source) {
  Loop& loop = Loop::current();
  ++references_;
  source_ = std::move(source);
  if (!source_->pending_) return loop.react(*this);
  source_->waiters_.push_back(*this);
  if (!cancelling_) return;
  if (Core* const next = pass_cancellation_on()) next->cancel();
}

// A cancellation travels up to the work that everything waits for. The Cancelled error then comes
// back down like any other, so each `finally` and each destructor on the way gets to run.
void Core::cancel() {
  for (Ref<Core> core = this; core && core->pending_ && !core->cancelling_;) {
    core->cancelling_ = true;
    if (!core->source_) return core->cancel_work();
    core = core->pass_cancellation_on();
  }
}

Core* Core::pass_cancellation_on() {
  if (!source_->pending_) return nullptr;
  const bool only_waiter = &source_->waiters_.front() == &source_->waiters_.back();
  if (only_waiter && !in_cancelled_cycle()) return source_.get();
  // Others still want the source, or it waits for us in turn: break off this wait alone.
  unlink();
  source_.reset();
  Loop::current().react(*this);
  return nullptr;
}

bool Core::in_cancelled_cycle() const {
  const Core* core = source_.get();
  while (core != nullptr && core != this && core->cancelling_) core = core->source_.get();
  return core == this;
}

void Core::wake_waiters() {
  if (Loop* const loop = Loop::existing()) {
    while (!waiters_.empty()) {
      auto& waiter = static_cast<Core&>(waiters_.front());
      waiters_.pop_front();
      if (trace::enabled() && waiter.lane() != trace::scheduler) trace::wakes(waiter.lane());
      loop->react(waiter);
    }
    return;
  }
  // Their loop is gone. Drop them from one list, as recursion down a long chain would overflow.
  static constinit thread_local LinkedList<Job>* dropping = nullptr;
  if (dropping != nullptr) return dropping->splice(dropping->end(), waiters_);
  LinkedList<Job> orphans(std::move(waiters_));
  dropping = &orphans;
  const os::ScopeExit finish([] { dropping = nullptr; });
  while (!orphans.empty()) {
    Job& orphan = orphans.front();
    orphans.pop_front();
    orphan.discard();
  }
}

void Core::run() {
  const Ref<Core> self(this, /*add_ref=*/false);  // Takes over the queue's reference.
  resume();
}

void Core::discard() {
  const Ref<Core> self(this, /*add_ref=*/false);
  if (source_) source_->mark_observed();
  source_.reset();
  drop_work();
  abandon();
}

void Core::destroy() { std::default_delete<Core>()(this); }

}  // namespace fibloop::detail
