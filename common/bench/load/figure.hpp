// What the repeats of one measurement come to.
#pragma once

#include <string>
#include <vector>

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

}  // namespace bench
