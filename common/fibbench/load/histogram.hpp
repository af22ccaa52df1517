// Counts durations in a fixed amount of memory, however many there are.
#pragma once

#include <chrono>
#include <cstdint>
#include <vector>

#include <fibbench/load/units.hpp>

namespace bench {

/// Percentiles are right to within 1%; the mean is exact. An empty histogram answers zero.
class Histogram {
 public:
  Histogram();

  void add(std::chrono::nanoseconds time);

  Seconds mean() const;
  /// The least time that `percent` of all do not exceed.
  Seconds percentile(double percent) const;

 private:
  std::vector<std::uint64_t> buckets_;
  std::uint64_t count_ = 0;
  Seconds total_{};
};

}  // namespace bench
