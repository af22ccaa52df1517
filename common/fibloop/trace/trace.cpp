#include <fibloop/trace/trace.hpp>

#include <unordered_map>
#include <utility>

namespace fibloop::trace {
namespace {

thread_local TaskId running = scheduler;

struct Listening {
  Hook hook;
  std::unordered_map<TaskId, std::string_view> nouns;
  ~Listening() { detail::enabled = false; }  // The thread's default loop may outlast this.
};
thread_local Listening listening;

std::string predicate(const Event& event) {
  switch (event.kind) {
    case Kind::spawned:
      if (event.noun != "task") return "is added";
      return event.detail.empty() ? "is spawned" : fmt::format("is spawned ({})", event.detail);
    case Kind::runs:
      return event.detail.empty() ? "runs" : "runs " + event.detail;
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
  listening.hook = std::move(hook);
  running = scheduler;
  listening.nouns.clear();
}

void introduce(TaskId lane, std::string_view noun) {
  if (!enabled()) return;
  listening.nouns[lane] = noun;
  spawned(lane);
}

std::string describe(const Event& event) {
  if (event.task == scheduler) return "the scheduler " + predicate(event);
  return fmt::format("{} {} {}", event.noun, event.task, predicate(event));
}

void detail::deliver(Kind kind, TaskId task, fmt::string_view format, fmt::format_args args) {
  const bool leaves = kind == Kind::yields || kind == Kind::waits || kind == Kind::ends;
  Event event{kind, task, fmt::vformat(format, args)};
  if (const auto noun = listening.nouns.find(task); noun != listening.nouns.end())
    event.noun = noun->second;
  if (kind == Kind::ends) listening.nouns.erase(task);
  if (kind == Kind::runs && event.detail.empty()) running = task;
  if (leaves && task == running) running = scheduler;
  listening.hook(event);
}

TaskId detail::running_task() { return running; }

}  // namespace fibloop::trace
