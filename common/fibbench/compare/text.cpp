// A report as text for a terminal.

#include <sstream>

#include <fmt/format.h>

#include <fibbench/compare/findings.hpp>
#include <fibbench/compare/glance.hpp>
#include <fibbench/compare/report.hpp>
#include <fibbench/load/text_layout.hpp>

namespace bench {
namespace {

constexpr std::size_t page_width = 100;

std::string table_text(const Table& table) {
  const std::vector<Metric>& metrics = table.scenario.metrics;
  TextTable grid{{""}};
  const auto with_spread = [](const std::string& text, const std::string& spread) {
    return fmt::format("{} {:<4}", text, spread);
  };
  for (const Metric& metric : metrics) grid[0].push_back(with_spread(metric.label, ""));
  for (const Row& row : table.rows) {
    std::vector<std::string> cells{row.server};
    for (const Metric& metric : metrics) {
      // A share is steady or next to nothing, so its spread says little.
      const auto figure = metric.unit == Unit::share ? std::nullopt : row.figure(metric.key);
      cells.push_back(with_spread(row.cell(metric), figure ? figure->spread() : ""));
    }
    cells.push_back(row.note());
    grid.push_back(std::move(cells));
  }
  return '\n' + tabulate(grid, '<' + std::string(metrics.size(), '>') + '<') + '\n';
}

/// Each failure is a paragraph of its own.
std::string findings_text(const Table& table) {
  std::string text;
  std::istringstream findings(explain(table));
  for (std::string finding; std::getline(findings, finding);)
    text += wrap("  ", finding, page_width);
  return text;
}

std::string glance_text(const Glance& glance, const std::vector<Contender>& servers) {
  TextTable grid{{""}};
  for (const Contender& server : servers) grid.push_back({server.name});
  for (const auto& [metric, cells] : glance.columns) {
    grid[0].push_back(metric.headline);
    for (std::size_t index = 0; index < cells.size(); ++index) {
      const auto& [figure, standing, wall, bad] = cells[index];
      const std::string text =
          standing.empty() ? figure : fmt::format("{:<6} {}", figure, standing);
      grid[index + 1].push_back(bad ? text + " !" : text);
    }
  }
  return '\n' + tabulate(grid, "<");
}

}  // namespace

std::string opening_text(const Report& report) {
  std::string text;
  for (const std::string& sentence : report.conditions()) text += wrap("", sentence, page_width);
  text += '\n';
  for (const Contender& server : report.servers) {
    text += fmt::format("  {:<17}{:.81}\n", server.name, server.description);
  }
  return text;
}

std::string scenario_text(const Table& table, bool with_figures) {
  const Scenario& scenario = table.scenario;
  return fmt::format("\n{} [{}]\n{}{}{}", scenario.question, scenario.name,
                     wrap("", scenario.method, page_width), with_figures ? table_text(table) : "",
                     findings_text(table));
}

std::string closing_text(const Report& report) {
  std::string text;
  for (const Glance& glance : at_a_glance(report)) text += glance_text(glance, report.servers);
  if (!text.empty()) {
    text.insert(0,
                "\nAt a glance\n! marks a wall. A rate is given as a multiple of the floor's.\n");
  }
  text += verdicts_text(report.verdicts);
  if (const std::string busy = report.interference(); !busy.empty()) {
    text += '\n' + wrap("", busy, page_width);
  }
  return text;
}

}  // namespace bench
