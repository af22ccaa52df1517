#include <fibloop/async/detail/task.hpp>

namespace fibloop::detail {

Task::Task(StateBase& state, Kind kind, std::string&& name, SourceLine start)
    : state_(state), label_{Scheduler::next_id(), std::move(name), start}, kind_(kind) {
  // A coroutine that `spawn` calls has the name that `spawn` was given.
  if (kind == Kind::coroutine && running != nullptr && running->kind_ == Kind::call) {
    if (!running->label_.name.empty()) label_.name = running->label_.name;
  }
  Scheduler::add(*this);
  if (kind != Kind::call) trace::spawned(label_.id, label_.name);
}

std::vector<Task*> Task::all() {
  std::vector<Task*> tasks;
  for (Resource& resource : Scheduler::resources()) {
    if (auto* const task = dynamic_cast<Task*>(&resource)) tasks.push_back(task);
  }
  return tasks;
}

void Task::cancel_all() {
  std::vector<Ref<StateBase>> states;  // Held, because cancelling runs the user's callbacks.
  for (Task* const task : all()) {
    if (!std::exchange(task->told_to_end_, true)) states.emplace_back(&task->state_);
  }
  for (const Ref<StateBase>& state : states) state->cancel();
}

void Task::hand_over_to(StateBase& returned) {
  auto* const coroutine = const_cast<Task*>(returned.task());
  const bool started_by_us = coroutine != nullptr && coroutine->label_.id > label_.id;
  if (coroutine != nullptr && (started_by_us || is_main_) && coroutine->kind_ == Kind::coroutine) {
    coroutine->label_.start = label_.start;
    coroutine->is_main_ = std::exchange(is_main_, false);
    unlink();
  } else {
    waiting_since_ = Scheduler::rough_time();
  }
}

std::string Task::short_label() const {
  if (label_.name.empty()) return fmt::format("task {}", label_.id);
  return fmt::format("task {} ({})", label_.id, label_.name);
}

void Task::trace_wake_up() const {
  if (kind_ != Kind::call) trace::wakes(label_.id);
}

void Task::report_refusal_to_end() {
  if (std::exchange(reported_, true)) return;
  report_unobserved(std::make_exception_ptr(std::logic_error(fmt::format(
      "{}, was cancelled but did not end. If it catches Cancelled, or has a catch (...), it must "
      "rethrow or return",
      label_))));
}

}  // namespace fibloop::detail
