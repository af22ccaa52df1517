// The server that is being checked: one that we started, or one that was running already.
#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <fibbench/check/causes.hpp>
#include <fibbench/check/kernel.hpp>
#include <fibbench/driver/process.hpp>

namespace bench::check {

using namespace std::chrono_literals;

struct Target {
  std::string host = "127.0.0.1";
  int port = 0;                      ///< 0 if the command announces its address.
  std::vector<std::string> command;  ///< Empty if the server is running.
  std::optional<int> soft_descriptor_limit;
};

class Subject {
 public:
  /// Throws std::runtime_error if the server does not start, or nothing listens.
  explicit Subject(const Target& target);

  const fibloop::os::Address& address() const { return *address_; }
  bool is_ours() const { return process_ != nullptr; }
  /// The process that listens, if we started it or could find it.
  std::optional<pid_t> id() const { return id_; }
  /// The CPU time that it has used; always zero without `id`.
  Clock::duration cpu() const;
  /// Watches it for a fifth of a second, up to `tries` times. Returns nothing if it once rests, or
  /// else words such as "keeps waking up". Counting wake-ups catches a loop that naps between
  /// polls.
  std::optional<std::string> unrest(int tries) const;
  /// Whether it never sleeps for a sixth of a second or more, and is not just held up.
  bool spins() const;
  /// Sleeps that long. On a busy machine it waits on, until the server rests or has run for half
  /// of that time.
  void give_time(Clock::duration time) const;
  /// Returns when none of its threads has work left, or at once without `id`. One that never rests
  /// uses up its Patience.
  void wait_until_it_rests() const;

  // The functions below do nothing unless the server is ours.

  /// Its exit code, or 128 plus the signal that killed it, if it has ended by then.
  std::optional<int> exit_code(Clock::duration patience = {}) const;
  /// How it has ended, if it has by then, as a finding.
  std::optional<Finding> ending(Clock::duration patience = {}) const;
  /// Its standard output so far.
  std::string output() const { return process_ ? process_->output() : ""; }
  /// The last few lines of its standard error.
  std::vector<std::string> last_words() const;
  /// Sends a signal to the server itself, even if a script started it.
  void signal(int number) const;
  /// Stops and continues it and its children, as Ctrl-Z and `fg` do. That cuts a sleeping system
  /// call short. `meanwhile` is called in between, whether or not the server is ours.
  void interrupt(const std::function<void()>& meanwhile = [] {}) const;

 private:
  void wait_for_announcement(const std::string& program);
  void wait_for_listener(const std::string& program);

  std::unique_ptr<Process> process_;
  std::optional<fibloop::os::Address> address_;
  std::optional<pid_t> id_;
};

/// Decides when to stop waiting for a server. A fixed timeout would be slow or, on a loaded
/// machine, wrong. So a server gets a second of sleep or a second of CPU time, however long that
/// takes; twenty seconds at most, and three if its process is out of sight.
class Patience {
 public:
  static constexpr auto tick = 20ms;

  explicit Patience(const Subject& subject) : subject_(subject) {}

  /// Call it after each wait of at most a `tick`.
  bool lasts();
  /// Whether the server has used hardly any CPU time.
  bool asleep() const { return last_cpu_ - first_cpu_ < waited_ / 20; }

 private:
  const Subject& subject_;
  Clock::time_point last_look_ = Clock::now();
  Clock::duration first_cpu_ = subject_.cpu();
  Clock::duration last_cpu_ = first_cpu_;
  Clock::duration waited_{};
  Clock::duration slept_{};
};

}  // namespace bench::check
