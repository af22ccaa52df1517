// The order in which contenders are measured.
#pragma once

#include <cstddef>
#include <ranges>
#include <type_traits>
#include <vector>

namespace bench {

/// Calls `measure(contender)` for each contender in turn, round after round, so that a slow spell
/// of the machine falls on all of them alike. Returns each contender's results, one for each round.
template <typename Contenders, typename Measure>
auto take_turns(Contenders&& contenders, int rounds, Measure measure) {
  using Result = std::invoke_result_t<Measure, std::ranges::range_reference_t<Contenders>>;
  std::vector<std::vector<Result>> results(std::ranges::size(contenders));
  for (int round = 0; round < rounds; ++round) {
    std::size_t index = 0;
    for (auto&& contender : contenders) results[index++].push_back(measure(contender));
  }
  return results;
}

}  // namespace bench
