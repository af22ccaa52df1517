// Starting, signalling and reaping another program.
#pragma once

#include <sys/types.h>
#include <termios.h>

#include <array>
#include <filesystem>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include <fibloop/os/cores.hpp>
#include <fibloop/os/descriptor.hpp>

namespace fibloop::os {

/// How a process ended: with a code, or by a signal.
struct Exit {
  int code = 0;
  int signal = 0;

  bool success() const { return code == 0 && signal == 0; }
  /// "exited with code 3", or "was killed by signal 9".
  std::string to_string() const;
};

/// Changes to the environment. A value adds or replaces a variable, and std::nullopt removes it.
using Environment = std::map<std::string, std::optional<std::string>>;

/// Which processes a new one belongs with. That decides whether it may use our terminal.
enum class Grouping {
  own_group,
  /// Without a terminal, a program that wants to ask for a password fails, where it would else be
  /// stopped without a word for reading from the background. It is killed if our process dies.
  own_session,
  /// It shares our terminal, and Ctrl-C and Ctrl-Z reach it too. It gets SIGHUP if our process
  /// dies.
  our_group,
};

struct ProcessOptions {
  std::filesystem::path folder{};  ///< Where it starts, if not where we are.
  Environment environment{};
  bool inherit_environment = true;     ///< If not, it has only the variables in `environment`.
  std::vector<int> blocked_signals{};  ///< Held back until the program unblocks them.
  Grouping grouping = Grouping::own_group;
};

/// A process that can be killed with those that it starts. Unless it has been reaped, that happens
/// when this object is destroyed.
class Process {
 public:
  /// Runs `program` with no shell, but finds it as a shell would after changing the folder and the
  /// environment. `descriptors` become its 0, 1, 2 and so on. It inherits no others, and no blocked
  /// or ignored signals. Throws std::system_error with the cause.
  Process(const std::string& program, const std::vector<std::string>& arguments,
          std::span<const int> descriptors, const ProcessOptions& options = {});
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process();

  pid_t id() const { return id_; }
  /// Signals it and the processes that it has started. Returns false if it runs as another user,
  /// and so refuses. Does nothing once it is reaped, when its id may belong to another process.
  bool signal(int number) const;
  /// Blocks until it has ended. It keeps its id until `reap`, so its group can still be signalled.
  Exit wait();
  /// Like `wait`, and from then on leaves alone any processes that it left behind.
  Exit reap();

 private:
  void tie_to_our_life();
  void restore_terminal() const;

  pid_t id_ = -1;
  pid_t parent_;
  Grouping grouping_;
  std::array<Descriptor, 2> lifeline_;
  Descriptor terminal_;  // Ours, if it shares it.
  termios terminal_modes_{};
  std::optional<Exit> exit_;
  bool reaped_ = false;
};

}  // namespace fibloop::os
