#include <fibloop/trace/trace.hpp>

#include <utility>

namespace fibloop::trace {
namespace {

thread_local Hook current_hook;
thread_local TaskId running = scheduler;

std::string predicate(const Event& event) {
  switch (event.kind) {
    case Kind::spawned:
      return event.detail.empty() ? "is spawned" : fmt::format("is spawned ({})", event.detail);
    case Kind::runs:
      return "runs";
    case Kind::yields:
      return "yields";
    case Kind::waits:
      return "waits " + event.detail;
    case Kind::blocks:
      return "blocks " + event.detail;
    case Kind::wakes:
      return "is ready";
    case Kind::ends:
      return "ends";
    case Kind::polls:
      return "polls " + event.detail;
    case Kind::spins:
      return fmt::format("finds nothing to do, {} time{}", event.count,
                         event.count == 1 ? "" : "s");
    case Kind::note:
      break;
  }
  return event.detail;
}

}  // namespace

void set_hook(Hook hook) {
  detail::enabled = static_cast<bool>(hook);
  current_hook = std::move(hook);
  running = scheduler;
}

std::string describe(const Event& event) {
  if (event.task == scheduler) return "the scheduler " + predicate(event);
  return fmt::format("task {} {}", event.task, predicate(event));
}

void detail::deliver(Kind kind, TaskId task, fmt::string_view format, fmt::format_args args) {
  const bool leaves = kind == Kind::yields || kind == Kind::waits || kind == Kind::ends;
  if (kind == Kind::runs) running = task;
  if (leaves && task == running) running = scheduler;
  current_hook({kind, task, fmt::vformat(format, args)});
}

TaskId detail::running_task() { return running; }

}  // namespace fibloop::trace
