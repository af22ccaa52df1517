// The project's speed targets. Absolute figures move from run to run, so most are ratios.
#pragma once

#include <vector>

#include <fibbench/compare/report.hpp>

namespace bench {

/// Judges every target whose servers and scenario took part. A ratio is taken within each repeat,
/// and where the figures are paired, between the two servers' ratios to the floor.
std::vector<Verdict> judge(const std::vector<Table>& tables);

}  // namespace bench
