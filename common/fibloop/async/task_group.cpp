#include <fibloop/async/task_group.hpp>

namespace fibloop {

using detail::Ref;
using detail::StateBase;

/// The state behind the group's promise.
class TaskGroup::Whole final : public detail::State<void> {
 public:
  explicit Whole(Function<void(TaskGroup&)> body) : body_(std::move(body)) {}

  void start() {
    self_ = this;
    body_(group_);
  }

  void child_has_ended(const Ref<StateBase>& child) {
    if (child->failed()) {
      failed_.push_back(child);
      group_.cancel();
    }
    if (group_.members_.empty()) finish();
  }

 private:
  void finish() {
    const Ref<StateBase> self = std::move(self_);
    body_ = nullptr;
    if (!failed_.empty()) {
      reject(receive_error(failed_.front().get()));
      for (const Ref<StateBase>& child : std::exchange(failed_, {})) child->log_if_unobserved();
    } else if (cancel_requested() || Loop::existing() == nullptr || Loop::current().closing()) {
      reject(cancellation());
    } else {
      fulfil({});
    }
  }

  void handle_cancel() override { group_.cancel(); }
  std::string describe() const override {
    return fmt::format("a group of {} tasks", group_.members_.size());
  }

  Function<void(TaskGroup&)> body_;
  TaskGroup group_{*this};
  std::vector<Ref<StateBase>> failed_;
  Ref<StateBase> self_;  // While there are children, whether or not anyone holds the promise.
};

void TaskGroup::Member::resume() {
  Link<Member>::unlink();
  static_cast<Whole&>(group_.whole_).child_has_ended(child_);
}

void TaskGroup::add(StateBase* child) {
  auto* const member = new Member(*this, child);  // The list that it waits in owns it.
  members_.push_back(*member);
  member->wait_for(child);
  if (cancelled_) member->cancel_child();
}

void TaskGroup::cancel() {
  whole_.thread().require("a TaskGroup");
  if (std::exchange(cancelled_, true)) return;  // A second time would interrupt the clean-ups.
  for (Member& member : members_) member.cancel_child();
}

Promise<> TaskGroup::start(Function<void(TaskGroup&)> spawn_first_child) {
  const Ref<Whole> whole = new Whole(std::move(spawn_first_child));
  whole->start();
  return Promise<>(whole);
}

}  // namespace fibloop
