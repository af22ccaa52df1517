// The one way in which the library's benchmarks are run. A row is a job that fibloop and its peers
// each do; the harness times them by turns, and prints how they stand.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include <fibbench/load/units.hpp>

namespace bench {

/// Works for about that long, and returns its operations a second. Throws at a wrong result.
using Measure = std::function<double(Seconds)>;

struct Peer {
  std::string name;
  Measure measure;
  double target = 0;  ///< If set, the least that fibloop's rate should be, as a multiple of this.
};

/// The functions own the servers that they need, which therefore end with the match.
struct Match {
  Measure ours;
  std::vector<Peer> peers;
};

struct Benchmark {
  std::string name;
  std::function<Match()> set_up;  ///< Called only if the row is chosen.
};

/// A program's `main`, for the arguments [SECONDS [ROUNDS]] [WORD...]. It runs the rows that have
/// one of the words in their names, or all. A row that fails is reported, and the others go on.
int run_benchmarks(std::span<char*> arguments, const std::vector<Benchmark>& rows);

/// Throws unless a result was right.
void verify(bool right);

/// Calls `batch` once to warm up, and then for `length`. Returns the calls a second.
double rate_of(Seconds length, const std::function<void()>& batch);

/// The same measure, taken in a fiber on a loop of its own.
Measure on_a_loop(Measure measure);

/// A program that times itself. It gets the seconds as its last argument, and prints "rate:
/// NUMBER".
Measure self_timed(std::vector<std::string> command);

}  // namespace bench
