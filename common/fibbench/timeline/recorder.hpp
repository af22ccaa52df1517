// Starts a server, and records it as closely as it can be watched: by its own trace, or else by its
// system calls, or else only by what its clients see.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include <fibbench/check/subject.hpp>
#include <fibbench/timeline/growing_file.hpp>
#include <fibbench/timeline/recording.hpp>
#include <fibbench/timeline/system_calls.hpp>

namespace bench::timeline {

struct Target {
  std::vector<std::string> command;
  int port = 0;               ///< Where it listens, if it does not announce that.
  bool system_calls = false;  ///< Whether to pass over its own trace.
};

class Recorder {
 public:
  /// It first adds `--port 0 --trace FILE` to the command. If that gives no trace, it runs the
  /// command as it is. Throws std::runtime_error if the server does not start.
  explicit Recorder(const Target& target);
  Recorder(const Recorder&) = delete;
  Recorder& operator=(const Recorder&) = delete;

  const check::Subject& server() const { return *server_; }
  /// An n for which this server computes for about a tenth of a second.
  int slow_n() const { return slow_n_; }
  Recording& recording() { return recording_; }

  /// Records what the server has done since the last call.
  void catch_up();
  /// Records what a client does now, after all that the server has done so far.
  void cue(Entry::Phase phase, std::int64_t lane, std::string category, std::string text);

  /// If the server has stopped, says so in a notice, once. Returns whether it has.
  bool notice_ending();
  /// Adds a notice, unless it is there already.
  void notice(std::string text);
  /// Adds a notice that ends with the last lines of the server's standard error.
  void notice_with_errors(std::string text);

 private:
  bool start_with_trace(const Target& target);
  void start_as_it_is(const Target& target);
  double now() const;

  Recording recording_;
  std::optional<GrowingFile> log_;  // The trace, or what strace writes.
  SystemCalls system_calls_{recording_};
  std::optional<check::Subject> server_;
  int slow_n_ = 0;
  bool ended_ = false;
};

}  // namespace bench::timeline
