#include <fibloop/async/detail/task.hpp>

#include <algorithm>

namespace fibloop::detail {

void Task::inherit_from(const Task& starter) {
  // A coroutine that `spawn` calls has the name that `spawn` was given.
  if (kind_ == Kind::coroutine && starter.kind_ == Kind::call) label_.name = starter.label_.name;
  started_by_a_clean_up_ = starter.cleaning_up_ || starter.started_by_a_clean_up_;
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
  const std::vector<Task*> tasks = all();
  const bool any_clean_up = std::ranges::any_of(tasks, &Task::cleaning_up_);
  for (Task* const task : tasks) {
    if (task->started_by_a_clean_up_ && any_clean_up) continue;  // Until a later call.
    task->told_to_end_ = true;
    if (!task->cleaning_up_) states.emplace_back(&task->state_);
  }
  for (const Ref<StateBase>& state : states) state->cancel();
}

bool Task::is_ending() const {
  return state_.cancel_requested() || cleaning_up_ || started_by_a_clean_up_ ||
         Loop::current().closing();
}

void Task::join_waiters_of(StateBase& source) {
  if (Loop::current().closing()) throw Cancelled();
  trace::emit(trace::Kind::waits, label_.id, "for a promise");
  waiting_since_ = Scheduler::rough_time();
  state_.wait_for(&source);
}

void Task::throw_error_of(StateBase* source) {
  std::rethrow_exception(state_.receive_error(source));
}

// An outcome that comes in spite of a cancellation is delivered, since its work has had its effect.
// But a task whose every wait ends that way, as in a loop on a free mutex, would never stop.
// Returns the source, or null if the task is to get Cancelled in place of its outcome.
StateBase* Task::weigh_cancellation(StateBase* source) {
  constexpr int most_late_outcomes = 8;
  const bool late = source != nullptr && !(source->rejected() && is_cancellation(source->error()));
  if (late && source->waiting() != StateBase::Waiting::to_the_end &&
      ++late_outcomes_ > most_late_outcomes) {
    if (source->rejected()) source->mark_observed();
    if (source->fulfilled() && source->value_matters() && !source->shared()) report_dropped_value();
    source = nullptr;
  }
  if (!late || source == nullptr) {
    cleaning_up_ = true;
    late_outcomes_ = 0;
  }
  return source;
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
