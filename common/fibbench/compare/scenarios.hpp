// The scenarios: the question that each asks, how it is measured, and what it shows.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include <fibbench/compare/contenders.hpp>
#include <fibbench/compare/trials.hpp>

namespace bench {

struct Table;

/// A column of a scenario's table.
struct Metric {
  std::string key;  ///< Its name in a Sample.
  std::string label;
  Unit unit;
};

struct Scenario {
  std::string name;
  Suite suite = Suite::both;
  std::string question;
  std::string method;
  std::string headline;  ///< What the summary calls the first metric, if it shows it.
  std::vector<Metric> metrics;
  std::function<Sample(const Trial&)> measure;
  std::function<std::string(const Table&)> finding;
  bool heavy = false;      ///< Whether the server gets every core, as a pool needs.
  bool one_scale = false;  ///< Whether columns of one unit are drawn to the same scale.
  int wait_ms = 0;         ///< If set, only servers that can simulate I/O take part.
};

std::vector<Scenario> all_scenarios(const Machine& machine);

}  // namespace bench
