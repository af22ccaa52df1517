// The scenarios: the question that each asks, how it is measured, and what it shows.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include <fibbench/compare/contenders.hpp>
#include <fibbench/compare/trials.hpp>

namespace bench {

struct Row;
struct Table;

/// What a server runs into, and the figures show.
struct Wall {
  std::string name;
  std::function<bool(const Row&)> is_hit_by;
};

/// A column of a scenario's table.
struct Metric {
  std::string key;  ///< Its name in a Sample.
  std::string label;
  Unit unit;
  std::string headline{};      ///< What "At a glance" calls it, if that shows it.
  std::optional<Wall> wall{};  ///< A metric with a wall needs a headline.
};

struct Scenario {
  std::string name;
  Suite suite = Suite::both;
  std::string question;
  std::string method;
  std::vector<Metric> metrics;
  std::function<Sample(const Trial&)> measure;
  std::function<std::string(const Table&)> finding;
  /// The figures that follow the machine's speed, and are compared between servers. Each sample of
  /// them is taken right after one of the floor's, and also kept as a ratio to that.
  std::vector<std::string> paired{};
  bool heavy = false;      ///< Whether the server gets every core, as a pool needs.
  bool one_scale = false;  ///< Whether columns of one unit are drawn to the same scale.
  int wait_ms = 0;         ///< If set, only servers that can simulate I/O take part.
};

/// The name in a Sample of a paired figure's ratio to the floor's.
inline std::string to_floor(const std::string& key) { return key + "_to_floor"; }

std::vector<Scenario> all_scenarios(const Machine& machine);

}  // namespace bench
