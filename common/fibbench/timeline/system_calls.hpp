// Makes a lane for each thread of a server that writes no trace, from what strace sees it do.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include <fibbench/timeline/recording.hpp>

namespace bench::timeline {

/// What to put before a command, so that its system calls are logged to `path`.
std::vector<std::string> strace_command(const std::string& path);

/// Runtimes have helper threads that stir all the time. So a thread gets a lane only once it has
/// to do with sockets or runs for long, and a state that passes quickly is left out.
/// Times are in microseconds since 1970, as strace gives them.
class SystemCalls {
 public:
  explicit SystemCalls(Recording& recording) : recording_(recording) {}

  /// Reads strace's log as it is at `now`. Returns how many bytes the next call must leave out.
  std::size_t follow(std::string_view log, double now);

  /// Nothing is recorded until this call, and the recording's clock starts with it.
  void begin(double now);

 private:
  struct State {
    std::string category;
    std::string predicate;
    bool operator==(const State&) const = default;
  };

  struct Thread {
    std::int64_t lane = 0;  // 0 until it has one.
    bool uses_sockets = false;
    std::optional<std::string> call;  // The system call that it is in, as far as it is logged.
    State state;
    double since = 0;
    State shown;
  };

  void read_line(std::string_view line, bool is_whole);
  void enter(Thread& thread, std::string_view call, double time);
  void leave(Thread& thread, std::string_view call, double time);
  std::optional<State> wait_in(std::string_view call) const;
  void learn_of_blocking(std::string_view call);

  void show_lasting_states(double now);
  void show_state(Thread& thread);
  void note(Thread& thread, const std::string& predicate, double time);
  void add(const Thread& thread, Entry::Phase phase, const State& state, double time);

  Recording& recording_;
  std::optional<double> start_;
  std::map<int, Thread> threads_;
  std::int64_t lanes_ = 0;
  // Sockets go by the kernel's name for them, which is the same in every process.
  std::set<std::string, std::less<>> clients_;
  std::set<std::string, std::less<>> non_blocking_;
};

}  // namespace bench::timeline
