// In the checked build of a stage, the tutor stands between the copy and the kernel: the linker's
// --wrap sends these calls through it. Probes can play the kernel's part, and a running server is
// held to the rules in sockets.cpp and waits.cpp.
#pragma once

#include <atomic>
#include <chrono>
#include <functional>
#include <optional>
#include <string_view>

#include <fibloop/os/descriptor.hpp>

#include "tutor.hpp"

namespace tutor {

/// What a probe may set.
struct Fakes {
  /// Gets the timeout of each epoll_wait, and returns the one to use.
  std::function<int(int timeout_ms)> poll;
  /// Gets the bytes of each send, and returns how many the kernel may take.
  std::function<std::size_t(std::string_view bytes)> send;
  /// How many of the next reads are to find nothing.
  int empty_reads = 0;
  /// What steady_clock says. Each reading adds a microsecond.
  std::optional<std::chrono::steady_clock::time_point> now;
  /// Whether an exception may end a task.
  bool task_may_fail = false;
};
inline Fakes fakes;

/// What a probe may read.
inline int last_poll_count = 0;                     ///< How many sockets epoll_wait reported.
inline int last_control_error = 0;                  ///< The errno of the last epoll_ctl, or 0.
inline std::atomic<int> naps_on_other_threads = 0;  ///< Calls of sleep_for and the like.

// The rest is for the tutor's own files.

/// The exercise's stage.
int stage();
/// Whether the copy runs as a server of stages 1 to 5, on its main thread. The later stages' probes
/// test the parts one by one, which says more.
bool is_watched();

struct Wait {
  fibloop::os::Direction direction;
  int socket;
};

/// Notes a system call which shows that the thread has stopped retrying a read or a write.
void note_other_call();
/// Checks that a task's wait fits the result of its last read or write.
void check_wait(Wait wait, const Stack& pause);
/// Starts or stops following the trace, which is too slow for the heavier probes. It is of use
/// only from stage 3 on, where the scheduler's trace calls are not the learner's to write.
void follow_tasks(bool follow);

}  // namespace tutor
