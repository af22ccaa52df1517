// "At a glance": each server's headline figures, for the terminal and for the page.
#pragma once

#include <string>
#include <vector>

#include <fibbench/compare/report.hpp>

namespace bench {

/// A table with a line for each of the report's servers.
struct Glance {
  struct Cell {
    std::string figure;
    std::string standing;  ///< To the floor, if the figure is a rate.
    std::string wall;      ///< Its name, if the figure shows one.
    bool bad = false;      ///< Whether the server hit a wall, starved a client or failed.
  };
  struct Column {
    Metric metric;
    std::vector<Cell> cells;
  };

  std::vector<Column> columns;
  std::string caption;
};

/// The table of rates, and that of the other figures. There are none for a single server or a
/// single scenario, whose own tables are as short.
std::vector<Glance> at_a_glance(const Report& report);

}  // namespace bench
