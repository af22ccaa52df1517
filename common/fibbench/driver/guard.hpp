// A process that stands between us and a program, so that nothing of the program outlives us.
#pragma once

#include <sys/types.h>

#include <functional>
#include <optional>

#include <fibbench/driver/connection.hpp>
#include <fibloop/os/descriptor.hpp>

namespace bench {

/// The guard is the program's parent and a subreaper: an orphan below it becomes its child,
/// whatever group or session that has moved to. When this object is destroyed or we die, the guard
/// kills children until it has none. If we die, the program first gets SIGINT and a second to tidy
/// up.
class Guard {
 public:
  /// `become` runs as the program, and must not return. `tend` runs in the guard ten times a
  /// second. Both run after a fork, so they must not allocate or lock. In both, standard output and
  /// standard error are the given descriptors, and there is none above them.
  Guard(int output, int errors, const std::function<void()>& become, void (*tend)());
  Guard(const Guard&) = delete;
  Guard& operator=(const Guard&) = delete;
  /// Returns when the program and all its descendants are gone.
  ~Guard();

  /// It leads a process group. Its id passes to no other process while this object lives.
  pid_t program() const { return program_; }

  /// The program's exit code, or 128 plus the signal that killed it, if it ends by the deadline.
  std::optional<int> exit_code(Clock::time_point deadline) const;

 private:
  pid_t id_;
  pid_t program_;
  fibloop::os::Descriptor reports_;  // The guard sends the program's id, and later its exit code.
};

}  // namespace bench
