// How much of a sample's cores went to others: to other programs, or to a virtual machine's host.
#pragma once

#include <sys/types.h>

#include <istream>
#include <vector>

#include <fibbench/load/units.hpp>

namespace bench {

/// A sample that lost more than this share of its cores' time is disturbed.
inline constexpr double most_interference = 0.1;

/// What /proc/stat has counted for some cores since the machine started.
struct CoreTimes {
  static CoreTimes parse(std::istream& proc_stat, const std::vector<int>& cores);

  Seconds idle{};
  Seconds interrupts{};  ///< Only if the kernel does not charge them to the interrupted process.
  Seconds stolen{};      ///< By the host.
};

/// The time that was neither idle nor ours, out of the `offered` time between two readings.
Seconds taken_by_others(const CoreTimes& before, const CoreTimes& after, Seconds offered,
                        Seconds ours);

/// Adds up the spells between `start` and `stop`. This process and the server count as ours, and
/// must be confined to `cores`.
class InterferenceMeter {
 public:
  InterferenceMeter(pid_t server, std::vector<int> cores)
      : server_(server), cores_(std::move(cores)) {}

  void start() { start_ = read(); }
  void stop();

  /// The share of the cores' time that others took.
  double share() const { return taken_ > Seconds() ? taken_ / offered_ : 0; }

 private:
  struct Reading {
    Seconds ours{};
    CoreTimes cores;
    std::chrono::steady_clock::time_point time;
  };

  Reading read() const;

  pid_t server_;
  std::vector<int> cores_;
  Reading start_;
  Seconds offered_{};
  Seconds taken_{};
};

}  // namespace bench
