// Starting, signalling and reaping another program.
#pragma once

#include <sys/types.h>

#include <optional>
#include <span>
#include <string>
#include <vector>

namespace fibloop::os {

/// How a process ended: with a code, or by a signal.
struct Exit {
  int code = 0;
  int signal = 0;

  bool success() const { return code == 0 && signal == 0; }
  /// "exited with code 3", or "was killed by signal 9".
  std::string to_string() const;
};

/// Kills and reaps its process when destroyed, unless it has been reaped already.
class Process {
 public:
  /// Runs `program`, found on PATH, with no shell. `descriptors` become its 0, 1, 2 and so on. It
  /// inherits no others, and no blocked or ignored signals. Throws std::system_error with the
  /// cause.
  Process(const std::string& program, const std::vector<std::string>& arguments,
          std::span<const int> descriptors, const std::vector<std::string>& extra_environment = {});
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process();

  pid_t id() const { return id_; }
  /// Does nothing once it is reaped, when its id may belong to another process.
  void signal(int number) const;
  /// Blocks until it has ended. Later calls give the same answer.
  Exit reap();

 private:
  pid_t id_ = -1;
  std::optional<Exit> exit_;
};

/// How many cores this thread may run on.
int usable_cores();

/// Makes this thread, and any process that it starts, give way to others that wake up.
void lower_thread_priority();

}  // namespace fibloop::os
