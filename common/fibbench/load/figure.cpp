#include <fibbench/load/figure.hpp>

#include <algorithm>
#include <array>
#include <cmath>

#include <fmt/format.h>

namespace bench {
namespace {

/// How many of `count` sorted values can go from each end, so that the chance of the true median
/// lying beyond that end stays under 5%. Each value falls below the median as a coin falls on
/// heads.
std::size_t outliers_among(std::size_t count) {
  double chance_of_so_many = std::pow(0.5, count);
  double chance_of_no_more = chance_of_so_many;
  for (std::size_t heads = 1;; ++heads) {
    chance_of_so_many *= double(count - heads + 1) / double(heads);
    chance_of_no_more += chance_of_so_many;
    if (chance_of_no_more > 0.05) return heads - 1;
  }
}

}  // namespace

Figure::Figure(std::vector<double> values) : count(values.size()) {
  std::sort(values.begin(), values.end());
  median = (values[(count - 1) / 2] + values[count / 2]) / 2;
  least = values.front();
  most = values.back();
  const std::size_t outliers = outliers_among(count);
  low = values[outliers];
  high = values[count - 1 - outliers];
}

std::string Figure::spread() const {
  const double percent = median > 0 ? 50 * (high - low) / median : 0;
  if (percent > 99) return "±>99%";
  return percent > 0.5 ? fmt::format("±{:.0f}%", percent) : "";
}

Figure ratio_of(std::vector<double> ours, const std::vector<double>& theirs) {
  for (std::size_t round = 0; round < ours.size(); ++round) ours[round] /= theirs.at(round);
  return Figure(std::move(ours));
}

Standing standing_of(const Figure& ratio) {
  if (ratio.surely_at_most(0.93)) return Standing::slower;
  if (ratio.surely_at_least(1.07)) return Standing::faster;
  if (ratio.surely_at_least(0.95) && ratio.surely_at_most(1.05)) return Standing::level;
  return Standing::cannot_tell;
}

std::string show(Standing standing) {
  constexpr std::array words{"slower", "level", "faster", "cannot tell"};
  return words.at(static_cast<std::size_t>(standing));
}

std::string show(const Figure& figure, Unit unit) {
  const std::string spread = figure.spread();
  return show(figure.median, unit) + (spread.empty() ? "" : " " + spread);
}

}  // namespace bench
