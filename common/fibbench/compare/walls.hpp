// When a row's figures show that its server has hit one of the workshop's walls.
#pragma once

#include <algorithm>
#include <cmath>
#include <string>

#include <fibbench/compare/report.hpp>

namespace bench::walls {

inline bool takes_turns(const Row& row) { return row["slowdown"] >= 1.5; }

inline bool spins(const Row& row) { return row["cpu"] >= 0.01; }

inline bool waits_behind_heavy(const Row& row, const Machine& machine) {
  return row["p99"] >= machine.heavy_time.count() / 2;
}

/// Whether a figure is over `factor` times the least that a server without starved clients has.
inline bool lags(const Table& table, const Row& row, const std::string& key, double factor) {
  return std::ranges::any_of(table.rows, [&](const Row& other) {
    return other.starved() == 0 && !other.disturbed() && row[key] > factor * other[key];
  });
}

inline bool writes_each_reply(const Table& table, const Row& row) {
  return row.starved() == 0 && row.server.starts_with("stage") &&
         lags(table, row, "cpu_per_request", 8);
}

inline bool slowed_by_idle_clients(const Table& table, const Row& row) {
  return lags(table, row, "round_trip", 5);
}

/// How many clients got no reply. A trial of holding counts those that did.
inline int starved(const Row& row, const Machine& machine) {
  const double served = row["served"];
  return std::isnan(served) ? row.starved() : machine.most_connections - static_cast<int>(served);
}

/// The wall in a few words; nothing if the row shows none, or was disturbed.
inline std::string name(const Table& table, const Row& row, const Machine& machine) {
  const std::string& scenario = table.scenario.name;
  if (const int count = starved(row, machine); count > 0) {
    return show(count, Unit::count) + " starved";
  }
  if (row.disturbed()) return "";
  if (scenario == "heavy" && takes_turns(row)) return "takes turns";
  if (scenario == "idle" && spins(row)) return "spins";
  if (scenario == "pipelined" && writes_each_reply(table, row)) return "a write a reply";
  if (scenario == "holding" && slowed_by_idle_clients(table, row)) return "slowed by the idle";
  if (scenario == "mixed" && waits_behind_heavy(row, machine)) return "behind heavy work";
  return "";
}

}  // namespace bench::walls
