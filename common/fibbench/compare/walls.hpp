// When a row's figures show that its server has hit one of the workshop's walls. Each wall is a
// factor of two or more, so that a change in the machine's speed can neither make nor hide one.
#pragma once

#include <fibbench/compare/report.hpp>

namespace bench::walls {

inline bool starves(const Row& row) { return row.starved() > 0; }

inline bool takes_turns(const Row& row) { return row["slowdown"] >= 1.5; }

inline bool spins(const Row& row) { return row["cpu"] >= 0.01; }

/// Only a stage can hit this wall: another server may be slow with batches for any reason.
inline bool writes_each_reply(const Row& row) {
  const bool is_a_stage = row.server.starts_with("stage") || row.server.starts_with("my-stage");
  return is_a_stage && !starves(row) && row[to_floor("throughput")] < 0.25;
}

inline bool holds_too_few(const Machine& machine, const Row& row) {
  return row["served"] < machine.most_connections;
}

inline bool slowed_by_idle_clients(const Row& row) {
  return row["round_trip"] > 3 * row["round_trip_at_1"];
}

inline bool waits_behind_heavy(const Machine& machine, const Row& row) {
  return row["p99"] >= machine.heavy_time.count() / 2;
}

}  // namespace bench::walls
