// A program run for a benchmark, a probe or a test, which does not outlive its owner.
#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

#include <fibbench/driver/connection.hpp>
#include <fibbench/driver/guard.hpp>
#include <fibloop/os/descriptor.hpp>

namespace bench {

struct Launch {
  std::vector<std::string> command;     ///< The program, found on PATH, and its arguments.
  std::vector<int> cores;               ///< Where it may run; empty for wherever we may.
  std::optional<int> descriptor_limit;  ///< Sets both the soft and the hard limit.
  /// Sets only the soft limit, which the program can raise again.
  std::optional<int> soft_descriptor_limit;
};

/// It is killed with all its descendants when this object is destroyed, or if this program dies.
/// Its output is kept in memory, so printing never blocks it.
class Process {
 public:
  /// A program that cannot be run exits with 127, and says why in `errors`.
  explicit Process(const Launch& launch);

  pid_t id() const { return guard_.program(); }
  void signal(int number) const;

  /// Its exit code, or 128 plus the signal that killed it. Nothing if it still runs by then.
  std::optional<int> wait(Clock::duration patience) const;

  /// What it has written so far to standard output, and to standard error: of more than 8 MiB,
  /// the start and the end.
  std::string output() const;
  std::string errors() const;

  /// Waits for a line of output that starts with `prefix`, and returns the rest of that line.
  /// Throws std::runtime_error, quoting its errors, if it exits or time runs out first.
  std::string wait_for_line(std::string_view prefix, Clock::duration patience) const;

 private:
  std::string program_;
  fibloop::os::Descriptor output_;
  fibloop::os::Descriptor errors_;
  Guard guard_;
};

/// The address in what follows "listening on ": HOST:PORT, with a numeric host or localhost.
fibloop::os::Address announced_address(std::string_view text);

/// A process that has printed "listening on HOST:PORT". Give its command `--port 0`.
class Server : public Process {
 public:
  explicit Server(const Launch& launch, Clock::duration patience = Connection::default_patience)
      : Process(launch), address_(announced_address(wait_for_line("listening on ", patience))) {}

  const fibloop::os::Address& address() const { return address_; }

 private:
  fibloop::os::Address address_;
};

}  // namespace bench
