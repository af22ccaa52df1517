// Another program, with its standard streams and its exit on the loop.
#pragma once

#include <csignal>

#include <fibloop/async/promise.hpp>
#include <fibloop/io/stream.hpp>
#include <fibloop/os/process.hpp>

namespace fibloop {

/// Destroying it kills and reaps a child that still runs.
class ChildProcess {
 public:
  /// The program, found on PATH, and its arguments. No shell reads them, so each stays one word.
  /// Throws std::system_error with the cause if the program cannot run.
  explicit ChildProcess(const std::vector<std::string>& command);
  ChildProcess(const ChildProcess&) = delete;
  ChildProcess& operator=(const ChildProcess&) = delete;

  /// A child whose output nobody reads stops when the pipe is full.
  const std::shared_ptr<Stream>& input() const { return input_; }
  const std::shared_ptr<Stream>& output() const { return output_; }
  const std::shared_ptr<Stream>& errors() const { return errors_; }

  /// Cancelling it ends only the wait. Some output may still be unread when it resolves.
  Promise<os::Exit> exited();
  void kill(int signal = SIGTERM) const { process_->signal(signal); }
  pid_t id() const { return process_->id(); }

 private:
  std::optional<os::Process> process_;
  os::Descriptor ended_;  // A pidfd, which becomes readable when the process ends.
  Handle watcher_;
  Deferred<os::Exit> exit_;
  std::shared_ptr<Stream> input_;
  std::shared_ptr<Stream> output_;
  std::shared_ptr<Stream> errors_;
};

struct CommandResult {
  os::Exit exit;
  std::string output;
  std::string errors;
};

/// Runs a program to its end, feeds it `input`, and collects what it writes. Past `max_output`
/// bytes on either stream it rejects with std::length_error. That, or cancelling, kills the
/// program.
Promise<CommandResult> run_command(std::vector<std::string> command, std::string input = "",
                                   std::size_t max_output = std::size_t{64} << 20);

}  // namespace fibloop
