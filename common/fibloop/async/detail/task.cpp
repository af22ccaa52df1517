#include <fibloop/async/detail/task.hpp>

#include <algorithm>

#include <fibloop/async/promise.hpp>

namespace fibloop::detail {

std::vector<Task*> Task::all() {
  std::vector<Task*> tasks;
  for (Resource& resource : Scheduler::resources()) {
    if (auto* const task = dynamic_cast<Task*>(&resource)) tasks.push_back(task);
  }
  return tasks;
}

std::vector<Ref<StateBase>> Task::cancel_all() {
  const std::vector<Task*> tasks = all();
  const auto was_cancelled = [](const Task* task) { return task->state_.was_cancelled(); };
  const bool any_clean_up = std::ranges::any_of(tasks, was_cancelled);

  std::vector<Ref<StateBase>> ending;  // Held, because cancelling runs the user's callbacks.
  for (Task* const task : tasks) {
    const bool spared = any_clean_up && task->started_by_a_clean_up_ && !was_cancelled(task);
    if (!spared) ending.emplace_back(&task->state_);
  }
  for (const Ref<StateBase>& state : ending) {
    if (!state->was_cancelled()) state->cancel();
  }
  return ending;
}

void Task::begin_wait(StateBase& source, SourceLine place) {
  if (Loop::current().closing()) throw Cancelled();
  trace::emit(trace::Kind::waits, label_.id, "for a promise");
  waiting_since_ = Scheduler::rough_time();
  waiting_file_ = place.file;
  waiting_line_ = place.line;

  state_.wait_for(&source);  // If this task is cancelled, so is the source, before it can begin.
  if (!source.begun()) begin_operation(source);
  Explorer::step();
}

void Task::throw_error_of(StateBase& source) {
  const bool broken_off = source.pending();
  std::rethrow_exception(state_.receive_error(broken_off ? nullptr : &source));
}

void begin_operation(StateBase& operation) {
  if (Task::current() == nullptr || !Task::current()->cancellation_pending())
    return operation.begin();
  resolved().then([later = Ref<StateBase>(&operation)] { later->begin(); }).detach();
}

// A promise whose owner has closed, as a listener does, was never cancelled, and does not count.
bool is_stray_cancellation(const StateBase& source) {
  const Task* const waiter = Task::current();
  return source.was_cancelled() && !source.failed() && waiter != nullptr &&
         !waiter->is_winding_down() && !Loop::current().closing();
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

}  // namespace fibloop::detail
