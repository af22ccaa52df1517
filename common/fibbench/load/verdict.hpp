// A figure beside the target that was set for it.
#pragma once

#include <string>
#include <vector>

#include <fibbench/load/figure.hpp>

namespace bench {

struct Target {
  double bound;
  bool is_minimum;
};

constexpr Target at_least(double bound) { return {.bound = bound, .is_minimum = true}; }
constexpr Target at_most(double bound) { return {.bound = bound, .is_minimum = false}; }

struct Verdict {
  std::string subject;
  Figure measured;
  Target target;
  Unit unit = Unit::ratio;
  /// Why the figure proves nothing, if so. It takes the place of "met" or "MISSED".
  std::string doubt{};

  bool met() const { return outcome() == "met"; }
  /// "≥ 0.95x"
  std::string wanted() const;
  /// "met", "MISSED", or why the runs leave it open.
  std::string outcome() const;
};

/// A table under the heading "Targets", or nothing if there are no verdicts.
std::string verdicts_text(const std::vector<Verdict>& verdicts);

}  // namespace bench
