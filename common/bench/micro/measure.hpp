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

/// Peers in other languages, which time themselves. Register them with `timed_by_peer`.
void chain_in_node(benchmark::State& state);
void in_go(benchmark::State& state, const char* load, const char* program = "goroutines.go");

inline void timed_by_peer(benchmark::internal::Benchmark* peer) {
  peer->UseManualTime()->Iterations(1);
}

void register_features();

}  // namespace micro
