#include <fibloop/async/task_dump.hpp>

#include <cstdio>

#include <fibloop/async/detail/task.hpp>

namespace fibloop {
namespace {

std::string activity_of(const detail::Task& task) {
  const detail::StateBase* const source = task.state().pending_source();
  if (source == nullptr) return task.state().is_linked() ? "is ready to run" : "runs";
  const std::chrono::duration<double> waited = Loop::current().now() - task.waiting_since();
  return fmt::format("has waited {:.1f} s for {}{}", waited.count(), source->describe(),
                     task.state().cancel_requested() ? ", and is being cancelled" : "");
}

}  // namespace

std::string dump_tasks() {
  std::string dump;
  for (const detail::Task* const task : detail::Task::all()) {
    dump += fmt::format("{}: {}\n", task->label(), activity_of(*task));
  }
  return dump.empty() ? "no tasks\n" : dump;
}

Handle dump_tasks_on(int signal) {
  Handle listener =
      Loop::current().on_signal(signal, [] { std::fputs(dump_tasks().c_str(), stderr); });
  listener.set_background();
  return listener;
}

}  // namespace fibloop
