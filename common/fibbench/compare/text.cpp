// A report as text for a terminal.

#include <cctype>
#include <cmath>
#include <sstream>

#include <fmt/format.h>

#include <fibbench/compare/findings.hpp>
#include <fibbench/compare/report.hpp>

namespace bench {
namespace {

constexpr std::size_t page_width = 100;
constexpr int bar_width = 10;

std::string line(const std::string& text) {
  return text.substr(0, text.find_last_not_of(' ') + 1) + '\n';
}

std::string paragraph(const std::string& text, const std::string& indent) {
  std::string lines;
  std::string current = indent;
  std::istringstream words(text);
  for (std::string word; words >> word; current += word + ' ') {
    // A number stays with its unit.
    if (std::string next; std::isdigit(word.back() & 0xff) != 0 && words >> next)
      word += ' ' + next;
    if (current != indent && current.size() + word.size() > page_width) {
      lines += line(std::exchange(current, indent));
    }
  }
  return lines + line(current);
}

std::string bar(double share) {
  const long halves = std::isnan(share) ? 0 : std::lround(share * bar_width * 2);
  std::string text;
  for (long full = 0; full < halves / 2; ++full) text += "━";
  return halves % 2 == 1 ? text + "╸" : text;
}

// A share is steady or next to nothing, so its spread says little, and it takes less room.
std::string column(const Metric& metric, bool first, const std::string& value,
                   const std::string& spread) {
  const bool is_share = metric.unit == Unit::share;
  if (first) return fmt::format("{:>12} {:<5}", value, is_share ? "" : spread);
  return is_share ? fmt::format("{:>4} ", value) : fmt::format("{:>8} {:<5}", value, spread);
}

/// A label may reach into the room for the spread.
std::string heading(const Metric& metric, bool first) {
  const std::size_t width = column(metric, first, "", "").size();
  if (metric.unit == Unit::share || metric.label.size() + 6 <= width) {
    return column(metric, first, metric.label, "");
  }
  return fmt::format("{:<{}}", metric.label, width);
}

}  // namespace

std::string opening_text(const Report& report) {
  std::string text;
  for (const std::string& sentence : report.conditions()) text += paragraph(sentence, "");
  text += '\n';
  for (const Contender& server : report.servers) {
    text += fmt::format("  {:<17}{:.81}\n", server.name, server.description);
  }
  return text;
}

std::string table_text(const Table& table) {
  const std::vector<Metric>& metrics = table.scenario.metrics;
  std::string text = fmt::format("\n{} [{}]\n{}\n", table.scenario.question, table.scenario.name,
                                 paragraph(table.scenario.method, ""));
  std::string headings = fmt::format("  {:<15}", "");
  for (const Metric& metric : metrics) {
    const bool first = &metric == metrics.data();
    headings += heading(metric, first) + std::string(first ? bar_width + 1 : 1, ' ');
  }
  text += line(headings);
  for (const Row& row : table.rows) {
    std::string cells = fmt::format("  {:<15}", row.server);
    for (const Metric& metric : metrics) {
      const bool first = &metric == metrics.data();
      const auto figure = row.figure(metric.key);
      cells += column(metric, first, row.cell(metric), figure ? figure->spread() : "");
      if (first)
        cells += fmt::format("{:<{}}",
                             bar(row.starved() > 0 ? 0 : row[metric.key] / table.scale(metric)),
                             bar_width);
      cells += ' ';
    }
    text += line(cells + row.note());
  }
  return text + '\n' + paragraph(explain(table), "  ");
}

std::string closing_text(const Report& report) {
  std::string text;
  if (const TextTable grid = report.summary(); !grid.empty()) {
    text += "\nAt a glance\n\n" + tabulate(grid);
  }
  text += verdicts_text(report.verdicts);
  if (const std::string busy = report.interference(); !busy.empty()) {
    text += '\n' + paragraph(busy, "");
  }
  return text;
}

}  // namespace bench
