// What the repeats of one measurement come to.
#pragma once

#include <string>
#include <vector>

#include <fibbench/load/units.hpp>

namespace bench {

struct Figure {
  /// `values` must not be empty.
  explicit Figure(std::vector<double> values);

  /// Half the range as a share of the median, as in "±3%"; empty if that is under half a percent.
  std::string spread() const;

  double median;
  double least;
  double most;
};

/// Divides within each round, where both met the same state of the machine. They have equal sizes.
Figure ratio_of(std::vector<double> ours, const std::vector<double>& theirs);

/// The median and the spread, as in "182,000/s ±3%".
std::string show(const Figure& figure, Unit unit);

}  // namespace bench
