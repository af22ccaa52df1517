// Turns the addresses in a trace into functions, files and lines, by asking addr2line.
#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <vector>

#include <fibbench/timeline/recording.hpp>

namespace bench::timeline {

struct Call {
  std::string function;
  std::string file;
  int line = 0;
};

/// Where a task is.
struct Place {
  /// What holds its calls: "thread", "fiber", "generators", or a "turn" of the runtime's loop.
  std::string kind = "thread";
  std::vector<Call> calls;  ///< Outermost first.
};

class Sources {
 public:
  /// Looks up the entries' addresses that are new. If that cannot be done, it adds a notice to the
  /// recording, once, and their places have no calls.
  void look_up(std::span<const Entry> entries, Recording& recording);

  /// The place that an `Entry::calls` stands for.
  Place place_of(const std::string& calls) const;

 private:
  void ask_addr2line(const Program& program, std::span<const std::string> addresses);

  std::map<std::string, std::vector<Call>> calls_at_;  // More than one where code is inlined.
  std::map<std::uint64_t, std::string> symbols_;
  bool failed_ = false;
};

}  // namespace bench::timeline
