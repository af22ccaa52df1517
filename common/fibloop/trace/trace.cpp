#include <fibloop/trace/trace.hpp>

#include <link.h>
#include <unwind.h>

#include <algorithm>
#include <unordered_map>
#include <utility>

namespace fibloop::trace {
namespace {

thread_local TaskId running = scheduler;

struct Listening {
  Hook hook;
  std::unordered_map<TaskId, std::string_view> nouns;
  std::unordered_map<TaskId, std::vector<Backtrace>> callers;  // Outermost first.
  std::vector<Backtrace> pause;              // Where the running task has paused, if it has.
  ~Listening() { detail::enabled = false; }  // The thread's default loop may outlast this.
};
thread_local Listening listening;

constexpr std::size_t most_calls = 48;
constexpr std::size_t most_callers = 16;

/// Where the program's own code lies in memory, as opposed to that of its shared libraries.
struct ProgramImage {
  std::uintptr_t start = 0;
  std::uintptr_t size = 0;
};

ProgramImage find_program() {
  const auto take_first = [](dl_phdr_info* object, std::size_t /*size*/, void* result) {
    ProgramImage& image = *static_cast<ProgramImage*>(result);
    image.start = object->dlpi_addr;
    for (int index = 0; index < object->dlpi_phnum; ++index) {
      const auto& segment = object->dlpi_phdr[index];
      image.size = std::max<std::uintptr_t>(image.size, segment.p_vaddr + segment.p_memsz);
    }
    return 1;
  };
  ProgramImage image;
  ::dl_iterate_phdr(take_first, &image);
  return image;
}

std::vector<Backtrace> current_calls() {
  std::vector<Backtrace> calls{backtrace()};
  if (const auto found = listening.callers.find(running); found != listening.callers.end()) {
    const std::vector<Backtrace>& callers = found->second;
    const auto count = static_cast<std::ptrdiff_t>(std::min(callers.size(), most_callers));
    calls.insert(calls.end(), callers.rbegin(), callers.rbegin() + count);
  }
  return calls;
}

std::vector<Backtrace> calls_of(Kind kind, TaskId task) {
  // A task that is woken or resumed is still where it paused.
  if (kind == Kind::wakes || kind == Kind::runs || kind == Kind::ends) return {};
  const bool has_paused = task == running && !listening.pause.empty();
  if (has_paused && (kind == Kind::yields || kind == Kind::waits)) return listening.pause;
  return current_calls();
}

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

Backtrace backtrace() {
  const auto add_call = [](_Unwind_Context* frame, void* result) {
    static const ProgramImage program = find_program();
    Backtrace& calls = *static_cast<Backtrace*>(result);
    // A return address is just past its call, and may belong to the next line.
    const std::uintptr_t address = _Unwind_GetIP(frame) - 1 - program.start;
    if (address < program.size) calls.push_back(address);
    return calls.size() < most_calls ? _URC_NO_REASON : _URC_END_OF_STACK;
  };
  Backtrace calls;
  calls.reserve(most_calls);  // The unwinder's callback must not throw.
  _Unwind_Backtrace(add_call, &calls);
  return calls;
}

void set_hook(Hook hook) {
  detail::enabled = static_cast<bool>(hook);
  listening.hook = std::move(hook);
  running = scheduler;
  listening.nouns.clear();
  listening.callers.clear();
  listening.pause.clear();
}

void introduce(TaskId lane, std::string_view noun) {
  if (!enabled()) return;
  listening.nouns[lane] = noun;
  spawned(lane);
}

std::string describe(const Event& event) {
  if (event.task == scheduler) return "the scheduler " + predicate(event);
  return fmt::format("{} {} {}", event.noun, event.number, predicate(event));
}

void detail::deliver(Kind kind, TaskId task, std::string detail) {
  const bool leaves = kind == Kind::yields || kind == Kind::waits || kind == Kind::ends;
  Event event{kind, task, std::move(detail)};
  if (const auto noun = listening.nouns.find(task); noun != listening.nouns.end())
    event.noun = noun->second;
  event.calls = calls_of(kind, task);
  listening.pause.clear();
  if (kind == Kind::ends) {
    listening.nouns.erase(task);
    listening.callers.erase(task);
  }
  if (kind == Kind::runs && event.detail.empty()) running = task;
  if (leaves && task == running) running = scheduler;
  listening.hook(event);
}

TaskId detail::running_task() { return running; }

void detail::keep_pause() { listening.pause = current_calls(); }

void detail::push_caller() { listening.callers[running].push_back(backtrace()); }

void detail::pop_caller() {
  std::vector<Backtrace>& callers = listening.callers[running];
  if (!callers.empty()) callers.pop_back();  // The hook may have been set in between.
}

}  // namespace fibloop::trace
