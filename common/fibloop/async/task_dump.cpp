#include <fibloop/async/task_dump.hpp>

#include <cstdio>

#include <fibloop/async/detail/task.hpp>

namespace fibloop {
namespace {

std::string activity_of(const detail::Task& task) {
  const detail::StateBase* const source = task.state().pending_source();
  if (source == nullptr) return task.state().is_linked() ? "is ready to run" : "runs";
  const std::chrono::duration<double> waited = Loop::current().now() - task.waiting_since();
  const auto [file, line] = task.waiting_at();
  return fmt::format("has waited {:.1f} s{} for {}{}", waited.count(),
                     file != nullptr ? fmt::format(" at {}:{}", file, line) : "",
                     source->describe(),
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
  Handle listener = Loop::current().on_signal(signal, fibloop_dump_tasks);
  listener.set_background();
  return listener;
}

}  // namespace fibloop

// Kept even if the program never calls it.
[[gnu::used, gnu::retain]] void fibloop_dump_tasks() {
  if (fibloop::Loop::existing() == nullptr)
    return void(std::fputs("this thread has no loop\n", stderr));
  std::fputs(fibloop::dump_tasks().c_str(), stderr);
}
