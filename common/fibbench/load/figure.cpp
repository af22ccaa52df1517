#include <fibbench/load/figure.hpp>

#include <algorithm>

#include <fmt/format.h>

namespace bench {

Figure::Figure(std::vector<double> values) {
  std::sort(values.begin(), values.end());
  median = (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
  least = values.front();
  most = values.back();
}

std::string Figure::spread() const {
  const double percent = median > 0 ? 50 * (most - least) / median : 0;
  if (percent > 99) return "±>99%";
  return percent > 0.5 ? fmt::format("±{:.0f}%", percent) : "";
}

Figure ratio_of(std::vector<double> ours, const std::vector<double>& theirs) {
  for (std::size_t round = 0; round < ours.size(); ++round) ours[round] /= theirs.at(round);
  return Figure(std::move(ours));
}

std::string show(const Figure& figure, Unit unit) {
  const std::string spread = figure.spread();
  return show(figure.median, unit) + (spread.empty() ? "" : " " + spread);
}

}  // namespace bench
