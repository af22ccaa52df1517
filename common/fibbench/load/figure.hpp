// What the repeats of one measurement come to, and what may be concluded from them.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include <fibbench/load/units.hpp>

namespace bench {

struct Figure {
  /// With fewer repeats, even their whole range misses the true median too often.
  static constexpr std::size_t fewest_to_judge = 5;

  /// `values` must not be empty.
  explicit Figure(std::vector<double> values);

  /// Half of `low` to `high` as a share of the median, as in "±3%"; empty if under half a percent.
  std::string spread() const;

  /// Whether the repeats show that the true median is no less, or no more, than `bound`.
  bool surely_at_least(double bound) const { return count >= fewest_to_judge && low >= bound; }
  bool surely_at_most(double bound) const { return count >= fewest_to_judge && high <= bound; }

  std::size_t count;
  double median;
  double least;
  double most;
  /// A 90% confidence interval for the median. It runs from one value to another, so that a few
  /// wild ones do not move it. Of up to seven values, it is their range.
  double low;
  double high;
};

/// Divides within each round, where both met the same state of the machine. They have equal sizes.
Figure ratio_of(std::vector<double> ours, const std::vector<double>& theirs);

/// How one speed stands to another.
enum class Standing : std::uint8_t { slower, level, faster, cannot_tell };

/// Level is surely within 5%, and slower or faster is surely beyond 7%. The gap is there because a
/// true ratio shifts a little with the state of the machine, and two runs must not disagree.
Standing standing_of(const Figure& ratio);

/// "slower", "level", "faster" or "cannot tell"
std::string show(Standing standing);

/// The median and the spread, as in "182,000/s ±3%".
std::string show(const Figure& figure, Unit unit);

}  // namespace bench
