// Another program, with its standard streams and its exit on the loop.
#pragma once

#include <csignal>

#include <fibloop/async/promise.hpp>
#include <fibloop/io/stream.hpp>
#include <fibloop/os/process.hpp>

namespace fibloop {

struct CommandResult {
  os::Exit exit{};
  std::string output{};
  std::string errors{};
};

/// Where one of a child's standard streams leads.
enum class ChildStream {
  pipe,     ///< To a Stream of ours.
  inherit,  ///< Wherever our own does.
  discard,  ///< To /dev/null.
};

struct ChildOptions {
  /// Such as {{"LANG", "C"}, {"TOKEN", std::nullopt}}. A PATH in it is used to find the program.
  os::Environment environment{};
  bool inherit_environment = true;  ///< If not, it has only the variables in `environment`.
  /// Where it starts, if not where we are. A program such as "./build.sh" is looked for from there.
  std::filesystem::path folder{};
  ChildStream input = ChildStream::pipe;
  ChildStream output = ChildStream::pipe;
  ChildStream errors = ChildStream::pipe;
};

/// The child and the processes that it has started are killed, if they still run, when this object
/// is destroyed or our process dies. It has no terminal, unless a stream that it inherits is one.
/// Then it shares ours, Ctrl-C included, and if our process dies it gets SIGHUP.
class ChildProcess {
 public:
  /// The program, found on PATH, and its arguments. No shell reads them, so each stays one word.
  /// Throws std::system_error with the cause if the program cannot run.
  explicit ChildProcess(const std::vector<std::string>& command, const ChildOptions& options = {});
  ChildProcess(const ChildProcess&) = delete;
  ChildProcess& operator=(const ChildProcess&) = delete;

  /// A child whose output nobody reads stops when the pipe is full.
  /// Each throws std::logic_error if that stream is no pipe.
  const std::shared_ptr<Stream>& input() const;
  const std::shared_ptr<Stream>& output() const;
  const std::shared_ptr<Stream>& errors() const;

  /// Cancelling it ends only the wait. Some output may still be unread when it resolves.
  Promise<os::Exit> exited();
  /// Signals it and the processes that it has started, even after its own exit. Throws
  /// std::system_error if it refuses.
  void kill(int signal = SIGTERM) const;
  pid_t id() const { return process_->id(); }

 private:
  friend Promise<CommandResult> run_command(std::vector<std::string> command, ChildOptions options,
                                            std::string input, std::size_t max_output);

  std::optional<os::Process> process_;
  os::Descriptor ended_;  // A pidfd, which becomes readable when the process ends.
  Handle watcher_;
  Deferred<os::Exit> exit_;
  std::shared_ptr<Stream> input_;
  std::shared_ptr<Stream> output_;
  std::shared_ptr<Stream> errors_;
};

inline constexpr std::size_t default_max_output = std::size_t{64} << 20;

/// Runs a program to its end, feeds it `input`, and collects what it writes to the streams that are
/// pipes. Past `max_output` bytes on either it rejects with std::length_error. That, or cancelling,
/// kills the program and those that it has started, and the promise settles when it has ended.
Promise<CommandResult> run_command(std::vector<std::string> command, ChildOptions options,
                                   std::string input = "",
                                   std::size_t max_output = default_max_output);

/// Runs it with the default options. This is a template only so that the overload above wins a tie:
/// g++ 12 thinks that `{.folder = "site"}` could also be a string.
template <typename = void>
Promise<CommandResult> run_command(std::vector<std::string> command, std::string input = "",
                                   std::size_t max_output = default_max_output) {
  return run_command(std::move(command), ChildOptions(), std::move(input), max_output);
}

}  // namespace fibloop
