// What every microbenchmark shares: the way it states its cost.
#pragma once

#include <cstdint>

#include <benchmark/benchmark.h>

namespace micro {

inline constexpr const char* cost_counter = "each";

/// Reports the time for one operation, given how many an iteration does.
inline void count_operations(benchmark::State& state, std::int64_t per_iteration) {
  state.counters[cost_counter] = benchmark::Counter(
      static_cast<double>(per_iteration),
      benchmark::Counter::kIsIterationInvariantRate | benchmark::Counter::kInvert);
}

void register_features();

}  // namespace micro
