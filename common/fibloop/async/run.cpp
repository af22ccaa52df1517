#include <fibloop/async/run.hpp>

#include <algorithm>

namespace fibloop::detail {
namespace {

bool any_task_is_ending() { return std::ranges::any_of(Task::all(), &Task::told_to_end); }

bool an_error_is_on_its_way() {
  return std::ranges::any_of(Scheduler::reactions(), [](const Job& job) {
    return static_cast<const StateBase&>(job).has_error_to_take();
  });
}

/// Cancels the tasks and waits for them, in rounds: a clean-up may start tasks of its own, and
/// those are left in peace for as long as it lasts.
void join_tasks(Delay grace) {
  Loop& loop = Loop::current();
  Handle deadline = loop.after(grace, [] {});
  deadline.set_background();  // If nothing else could happen, there is no point in waiting.
  while (!Task::all().empty() && deadline.active()) {
    if (!any_task_is_ending()) Task::cancel_all();
    if (!loop.has_work()) break;
    Scheduler::run_until([&] { return !deadline.active() || !any_task_is_ending(); });
  }
  // Ending the loop drops its reactions, so such an error would be neither handled nor reported.
  Scheduler::run_until([&] { return !deadline.active() || !an_error_is_on_its_way(); });
  for (Task* const task : Task::all()) {
    if (task->cleaning_up()) task->report_refusal_to_end();
  }
}

}  // namespace

Program::Program() {
  if (Loop::existing() == nullptr) own_loop_ = std::make_unique<Loop>();
  if (Loop::current().running() || Loop::current().closing() || Task::current() != nullptr) {
    throw std::logic_error("run() is for main, not for a task or a callback: use spawn() here");
  }
  first_unobserved_error = &unobserved_;
}

Program::~Program() { first_unobserved_error = nullptr; }

void Program::run(StateBase& main_task, Delay grace) {
  // Either may throw a Deadlock or a callback's exception. The rest has to be done all the same.
  const std::exception_ptr broke_off = outcome_of([&] { drive_loop(main_task); }).error;
  const std::exception_ptr while_ending = outcome_of([&] { join_tasks(grace); }).error;
  if (while_ending) report_unobserved(while_ending);
  Scheduler::end();

  if (broke_off) std::rethrow_exception(broke_off);
  main_task.mark_observed();
  const bool cancelled = main_task.rejected() && is_cancellation(main_task.error());
  if (main_task.rejected() && !cancelled) std::rethrow_exception(main_task.error());
  if (unobserved_) std::rethrow_exception(unobserved_);
  // Cancelled itself would pass the `catch` in main, and abort the program.
  if (cancelled) throw std::runtime_error("the main task waited for something that was cancelled");
}

}  // namespace fibloop::detail
