// The chart of the scenario `holding`, as SVG. Each server has a row to itself on a shared axis,
// because many of them measure the same, and lines would hide each other.

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include <fibbench/compare/markup.hpp>
#include <fibbench/compare/report.hpp>
#include <fibbench/compare/walls.hpp>

namespace bench {
namespace {

constexpr std::string_view chart_style =
#include "chart.css.inc"
#include "colours.css.inc"
    ;

constexpr std::string_view chart_title = "How long does one client wait, as idle ones join?";

// Places are in the pixels of a phone's screen. On a wider one, the whole picture grows.
constexpr int chart_width = 360;
constexpr int axis_start = 108;
constexpr int axis_end = 246;
constexpr int round_trip_end = 309;
constexpr int clients_end = 356;
constexpr int rows_top = 88;
constexpr int row_height = 20;
constexpr int line_height = 14;

/// A logarithmic axis of times, from one power of ten to another.
struct Axis {
  int lowest = -5;
  int highest = -4;

  void include(double seconds) {
    lowest = std::min(lowest, int(std::floor(std::log10(seconds))));
    highest = std::max(highest, int(std::ceil(std::log10(seconds))));
  }

  double x(double seconds) const {
    return std::lerp(axis_start, axis_end, (std::log10(seconds) - lowest) / (highest - lowest));
  }
};

std::string label(double x, int y, std::string_view kind, std::string_view text) {
  return fmt::format(R"(<text x="{:.1f}" y="{}" class="{}">{}</text>)", x, y, kind, escaped(text));
}

std::string circle(double x, int y, std::string_view kind) {
  return fmt::format(R"(<circle cx="{:.1f}" cy="{}" r="{}" class="{}"/>)", x, y,
                     kind == "alone" ? 5 : 3.5, kind);
}

bool has_round_trips(const Row& row) { return row["round_trip_at_1"] > 0 && row["round_trip"] > 0; }

std::string chart_heading() {
  const int key_y = 50;
  return label(4, 14, "title", chart_title) +
         label(4, 32, "", "The round trip of fibonacci(1), on a logarithmic scale.") +
         circle(10, key_y, "alone") + label(20, key_y, "", "alone") + circle(70, key_y, "crowded") +
         label(79, key_y, "", "among all the clients that the server holds") +
         label(round_trip_end, rows_top - 9, "end", "● wait") +
         label(clients_end, rows_top - 9, "end", "clients");
}

std::string chart_grid(const Axis& axis, int bottom) {
  const int step = (axis.highest - axis.lowest + 2) / 3;  // There is room for four labels.
  std::string svg;
  for (int power = axis.lowest; power <= axis.highest; power += step) {
    const double seconds = std::pow(10.0, power);
    std::string text = show(seconds, Unit::seconds);
    if (const auto dot = text.find('.'); dot != std::string::npos) {
      text.erase(dot, text.find(' ') - dot);
    }
    svg += fmt::format(R"(<path class="grid" d="M{:.1f} {}V{}"/>)", axis.x(seconds), rows_top,
                       bottom) +
           label(axis.x(seconds), rows_top - 9, "tick", text);
  }
  return svg;
}

std::string chart_row(const Row& row, const Axis& axis, int y, const Machine& machine) {
  const std::string name = label(4, y, "name", row.server + (row.disturbed() ? "*" : ""));
  if (!has_round_trips(row)) return name + label(clients_end, y, "figure bad", "failed");
  const double alone = axis.x(row["round_trip_at_1"]);
  const double crowded = axis.x(row["round_trip"]);
  const bool slowed = !row.disturbed() && walls::slowed_by_idle_clients(row);
  return name + fmt::format(R"(<path class="change" d="M{:.1f} {}H{:.1f}"/>)", alone, y, crowded) +
         circle(alone, y, "alone") + circle(crowded, y, "crowded") +
         label(round_trip_end, y, slowed ? "figure bad" : "figure",
               show(row["round_trip"], Unit::seconds)) +
         label(clients_end, y, walls::holds_too_few(machine, row) ? "figure bad" : "figure",
               show(row["served"], Unit::count));
}

std::vector<std::string> chart_footnotes(const Table& table, const Machine& machine) {
  const int runs = table.effort.repeats;
  const std::size_t cores = machine.cores.size();
  std::vector<std::string> lines{
      fmt::format("Red: slowed by the idle, or held fewer than {}.",
                  show(machine.most_connections, Unit::count)),
      fmt::format("Each figure is the median of {} run{}, on {} core{} of:", runs,
                  runs == 1 ? "" : "s", cores, cores == 1 ? "" : "s"),
      machine.processor};
  if (std::ranges::any_of(table.rows, &Row::disturbed)) {
    lines.insert(lines.begin(), "* The machine was busy, so do not trust this row.");
  }
  return lines;
}

}  // namespace

std::optional<std::string> to_svg(const Report& report) {
  const auto table = std::ranges::find_if(
      report.tables, [](const Table& each) { return each.scenario.name == "holding"; });
  if (table == report.tables.end()) return std::nullopt;

  Axis axis;
  for (const Row& row : table->rows) {
    if (!has_round_trips(row)) continue;
    axis.include(row["round_trip_at_1"]);
    axis.include(row["round_trip"]);
  }

  std::string svg = chart_heading();
  int y = rows_top;
  svg += chart_grid(axis, y + row_height * int(table->rows.size()));
  for (const Row& row : table->rows) {
    svg += fmt::format("\n<g class=\"row\"><rect y=\"{}\" width=\"100%\" height=\"{}\"/>{}</g>", y,
                       row_height, chart_row(row, axis, y + row_height / 2, report.machine));
    y += row_height;
  }
  for (const std::string& line : chart_footnotes(*table, report.machine)) {
    y += line_height;
    svg += label(4, y, "", line);
  }
  return fmt::format(
      R"(<svg xmlns="http://www.w3.org/2000/svg" class="chart" viewBox="0 0 {} {}" width="560">
<title>{}</title>
<style>{}</style>
{}
</svg>
)",
      chart_width, y + line_height, chart_title, chart_style, svg);
}

}  // namespace bench
