#include <fibbench/compare/glance.hpp>

namespace bench {
namespace {

Glance::Cell cell_of(const Row& row, const Metric& metric) {
  Glance::Cell cell{.figure = row.cell(metric), .wall = row.wall(metric)};
  cell.bad = !cell.wall.empty() || row.starved() > 0 || !row.failure.empty();
  if (row.starved() > 0) {
    cell.figure = "starved";
  } else if (const auto standing = row.standing()) {
    // Only the floor shows its own rate. The others' are from different moments, and would invite
    // a false comparison.
    if (row.server == "floor") {
      cell.figure = show(row["throughput"], Unit::rate);
    } else {
      cell.standing = show(*standing);
    }
  }
  if (row.disturbed()) cell.figure += '*';
  return cell;
}

}  // namespace

std::vector<Glance> at_a_glance(const Report& report) {
  if (report.servers.size() < 2 || report.tables.size() < 2) return {};
  Glance rates{.caption = "Rates, as multiples of the floor's: a bare epoll loop."};
  Glance others;
  for (const Table& table : report.tables) {
    for (const Metric& metric : table.scenario.metrics) {
      if (metric.headline.empty()) continue;
      Glance::Column column{metric};
      for (const Row& row : table.rows) column.cells.push_back(cell_of(row, metric));
      (table.scenario.paired.empty() ? others : rates).columns.push_back(std::move(column));
    }
  }
  std::vector glances{others, rates};
  std::erase_if(glances, [](const Glance& glance) { return glance.columns.empty(); });
  return glances;
}

}  // namespace bench
