#include <fibloop/async/task_group.hpp>

namespace fibloop {

void TaskGroup::adopt(detail::Ref<detail::Core> child) {
  const auto member = detail::make_ref<Member>(*this, child);
  members_.push_back(*member);
  member->wait_for(std::move(child));
  if (cancelled_) member->cancel_child();
}

void TaskGroup::Member::resume() {
  Link<Member>::unlink();
  child_->mark_observed();
  if (child_->error() && !is_cancellation(child_->error())) group_.fail(child_->error());
  if (group_.members_.empty()) group_.emptied_->resolve();
}

void TaskGroup::cancel() {
  if (std::exchange(cancelled_, true)) return;  // Once only: their clean-up may wait undisturbed.
  for (Member& member : members_) member.cancel_child();
}

void TaskGroup::fail(const std::exception_ptr& error) {
  if (!failure_ || is_cancellation(failure_)) {
    failure_ = error;
  } else {
    report_unobserved(error);
  }
  cancel();
}

Promise<> run_task_group(Function<void(TaskGroup&)> start) {
  TaskGroup group;
  group.emptied_.emplace();
  start(group);
  while (!group.members_.empty()) {
    if (!group.emptied_->pending()) group.emptied_.emplace();
    try {
      co_await group.emptied_->promise();
    } catch (const Cancelled&) {
      group.fail(std::current_exception());
    }
  }
  if (group.failure_) std::rethrow_exception(group.failure_);
}

}  // namespace fibloop
