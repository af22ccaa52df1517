// The one hook through which a scheduler tells what it does. Narration, trace files and tests all
// listen here. With no hook set, each call is one test of a thread-local flag.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include <fmt/format.h>

#include <fibloop/os/descriptor.hpp>
#include <fibloop/trace/calls.hpp>

namespace fibloop::trace {

/// Tasks count from 1.
using TaskId = std::uint64_t;
inline constexpr TaskId scheduler = 0;

enum class Kind {
  spawned,  ///< A new task joins the ready queue. The detail, if any, is its name.
  runs,     ///< It has the thread; with a detail, it runs that on a thread of its own.
  yields,   ///< It goes to the back of the ready queue.
  waits,    ///< It goes to the waiting area. The detail says for what.
  blocks,   ///< It sleeps in the kernel, and the whole thread with it. The detail says for what.
  wakes,    ///< It goes from the waiting area to the ready queue.
  ends,     ///< It is gone.
  polls,    ///< The scheduler asks the kernel what is ready.
  note,     ///< The running task, or the scheduler if none runs, does what the detail says.
  spins,    ///< Stands for `count` turns or polls that found nothing to do; see fold.hpp.
};

/// Where the calls on one stack were made, innermost first, as addresses in the program's file.
using Backtrace = std::vector<std::uintptr_t>;
/// The calling thread's, from here.
Backtrace backtrace();

struct Event {
  Kind kind;
  TaskId task = scheduler;
  std::string detail;
  std::uint64_t count = 1;
  std::string_view noun = "task";  ///< Or "timer", "watcher", "worker" and so on.
  /// Where it happened, and then where each generator is paused that delegates to this one.
  std::vector<Backtrace> calls;
  std::uint64_t number = task;  ///< What follows the noun in its name.

  /// Compares all but `calls`.
  bool operator==(const Event& other) const {
    return kind == other.kind && task == other.task && detail == other.detail &&
           count == other.count && noun == other.noun;
  }
};

using Hook = std::function<void(const Event&)>;

/// Sends this thread's events to `hook`. An empty one turns tracing off.
void set_hook(Hook hook);

/// The event in plain words: "task 3 waits to read socket 5".
std::string describe(const Event& event);

namespace detail {
[[gnu::cold]] void deliver(Kind kind, TaskId task, std::string detail);
TaskId running_task();

// Out of line, so that a caller holds no more than the test of the flag and one call.
template <typename... Args>
[[gnu::cold, gnu::noinline]] void format_and_deliver(Kind kind, TaskId task,
                                                     fmt::format_string<Args...> format,
                                                     Args... args) {
  deliver(kind, task, fmt::format(format, std::move(args)...));
}
}  // namespace detail

/// Reports an event. Its detail is formatted only if somebody listens.
template <typename... Args>
void emit(Kind kind, TaskId task, fmt::format_string<Args...> format, Args... args) {
  if (enabled()) detail::format_and_deliver<Args...>(kind, task, format, std::move(args)...);
}

inline void spawned(TaskId task, std::string_view name = "") {
  emit(Kind::spawned, task, "{}", name);
}
/// Like `spawned`, for something that is no task. `noun` must be a string literal.
void introduce(TaskId lane, std::string_view noun);
/// A worker starts a job. It runs beside the loop, and so does not become the running task.
inline void works(TaskId worker, std::uint64_t job) { emit(Kind::runs, worker, "job {}", job); }

inline void runs(TaskId task) { emit(Kind::runs, task, ""); }
inline void yields(TaskId task) { emit(Kind::yields, task, ""); }
inline void wakes(TaskId task) { emit(Kind::wakes, task, ""); }
inline void ends(TaskId task) { emit(Kind::ends, task, ""); }

inline void waits(TaskId task, os::Direction direction, int socket) {
  emit(Kind::waits, task, "to {} socket {}", direction == os::Direction::read ? "read" : "write",
       socket);
}

/// The running task is about to make a call that may put the whole thread to sleep.
inline void blocks(std::string_view call, int socket) {
  if (enabled()) emit(Kind::blocks, detail::running_task(), "in {} on socket {}", call, socket);
}

inline void polls(std::size_t sockets) {
  emit(Kind::polls, scheduler, "{} socket{}", sockets, sockets == 1 ? "" : "s");
}

/// Says what the running task does, as the rest of a sentence: note("computes fibonacci({})", n).
template <typename... Args>
void note(fmt::format_string<Args...> format, Args... args) {
  if (enabled()) emit<Args...>(Kind::note, detail::running_task(), format, std::move(args)...);
}

}  // namespace fibloop::trace
