#include <fibloop/async/run.hpp>

#include <algorithm>

namespace fibloop::detail {
namespace {

bool an_error_is_on_its_way() {
  return std::ranges::any_of(Scheduler::reactions(), [](const Job& job) {
    const StateBase* const source = static_cast<const StateBase&>(job).source();
    return source != nullptr && source->failed();
  });
}

/// The tasks that are left are about to be unwound where they wait.
void report_remaining_tasks() {
  std::vector<const Task*> unaware;
  for (const Task* const task : Task::all()) {
    if (!task->state().was_cancelled() || task->state().cancel_requested()) {
      unaware.push_back(task);
      continue;
    }
    report_unobserved(std::make_exception_ptr(std::logic_error(fmt::format(
        "{}, was cancelled but did not end. If it catches Cancelled, or has a catch (...), it must "
        "rethrow or return",
        task->label()))));
  }
  if (unaware.empty()) return;
  log_error(std::make_exception_ptr(TimedOut(
      fmt::format("run() could wait no longer, so the clean-up of {} task{} is cut short. The "
                  "first is {}",
                  unaware.size(), unaware.size() == 1 ? "" : "s", unaware.front()->label()))));
}

/// Cancels the tasks and waits for them, in rounds: a clean-up may start tasks of its own, and
/// those are left in peace for as long as it lasts.
void join_tasks(Delay grace) {
  Loop& loop = Loop::current();
  Handle deadline = loop.after(grace, [] {});
  deadline.set_background();  // If nothing else could happen, there is no point in waiting.
  while (deadline.active()) {
    std::vector<Ref<StateBase>> ending = Task::cancel_all();
    if (ending.empty() || !loop.has_work()) break;
    Scheduler::run_until([&] {
      while (!ending.empty() && !ending.back()->pending()) ending.pop_back();
      return ending.empty() || !deadline.active();
    });
  }
  // Ending the loop drops its reactions, so such an error would be neither handled nor reported.
  Scheduler::run_until([&] { return !deadline.active() || !an_error_is_on_its_way(); });
  report_remaining_tasks();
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
  if (main_task.failed()) std::rethrow_exception(main_task.error());
  if (unobserved_) std::rethrow_exception(unobserved_);
  // Cancelled itself would pass the `catch` in main, and abort the program.
  if (main_task.rejected()) {
    throw std::runtime_error("the main task waited for something that was cancelled");
  }
}

}  // namespace fibloop::detail
