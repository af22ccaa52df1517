#include <fibbench/compare/report.hpp>

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

namespace bench {

std::vector<double> Row::values(const std::string& key) const {
  std::vector<double> values;
  for (const Sample& sample : samples) {
    if (!sample.contains(key)) return {};
    values.push_back(sample.at(key));
  }
  return values;
}

std::optional<Figure> Row::figure(const std::string& key) const {
  const std::vector<double> all = values(key);
  return all.empty() ? std::nullopt : std::optional(Figure(all));
}

double Row::operator[](const std::string& key) const {
  const auto found = figure(key);
  return found ? found->median : NAN;
}

int Row::starved() const {
  const auto found = figure("starved");
  return found ? int(found->most) : 0;
}

bool Row::disturbed() const {
  const auto found = figure("interference");
  return found && found->most > most_interference;
}

std::optional<Standing> Row::standing() const {
  const auto ratio = figure(to_floor("throughput"));
  if (!ratio || starved() > 0) return std::nullopt;
  return disturbed() ? Standing::cannot_tell : standing_of(*ratio);
}

std::string Row::wall(const Metric& metric) const {
  // Other work on the machine skews times, but not counts.
  const bool is_sound = !disturbed() || metric.unit == Unit::count;
  return metric.wall && is_sound && metric.wall->is_hit_by(*this) ? metric.wall->name : "";
}

std::string Row::cell(const Metric& metric) const {
  if (const auto found = figure(metric.key)) return show(found->median, metric.unit);
  if (!failure.empty()) return "failed";
  return starved() > 0 ? "starved" : "-";
}

std::string Row::note() const {
  if (starved() > 0) return show(starved(), Unit::count) + " starved";
  if (disturbed()) return "disturbed";
  return limited_by_client() ? "client-limited" : "";
}

const Row* Table::row(const std::string& server) const {
  const auto found = std::ranges::find(rows, server, &Row::server);
  return found == rows.end() ? nullptr : &*found;
}

double Table::scale(const Metric& metric) const {
  double most = metric.unit == Unit::share ? 1 : 1e-12;
  for (const Metric& column : scenario.metrics) {
    if (scenario.one_scale ? column.unit != metric.unit : column.key != metric.key) continue;
    for (const Row& row : rows) {
      if (const auto figure = row.figure(column.key)) most = std::max(most, figure->high);
    }
  }
  return most;
}

std::vector<std::string> Report::conditions() const {
  const auto runs = [](const Effort& of) {
    return fmt::format("{} run{}", of.repeats, of.repeats == 1 ? "" : "s");
  };
  const bool one_core = machine.cores.size() == 1;
  std::vector<std::string> lines{
      fmt::format("{}, {} usable core{}, {}. A heavy request is fibonacci({}): {} here.",
                  machine.processor, machine.cores.size(), one_core ? "" : "s", machine.kernel,
                  machine.heavy_n, show(machine.heavy_time)),
      one_core ? "Server and client share the one core, so each slows the other."
               : "Server and client have a core each; with heavy requests, both may use all cores.",
      fmt::format(
          "A figure is the median of {}. A rate is that of {}, each right after one of the "
          "floor. It is level if it is surely within 5% of that, which takes five runs to tell.",
          runs(effort), runs(paired_effort)),
      "A starved client got no reply. A client-limited server was under 90% busy."};
  if (machine.most_connections < wanted_connections) {
    lines.push_back(fmt::format(
        "Scaled down: the descriptor limit (ulimit -Hn) allows {} connections in place of {}.",
        show(machine.most_connections, Unit::count), show(wanted_connections, Unit::count)));
  }
  for (const Contender& server : skipped) {
    lines.push_back(
        fmt::format("Skipped {}, which is not built: {}.", server.name, server.remedy()));
  }
  if (const std::string text = interference(); !text.empty()) lines.push_back(text);
  return lines;
}

bool Report::busy() const {
  return std::ranges::any_of(
      tables, [](const Table& table) { return std::ranges::any_of(table.rows, &Row::disturbed); });
}

std::string Report::interference() const {
  const std::string retaken = fmt::format("{} retake{}", retakes, retakes == 1 ? "" : "s");
  if (!busy()) {
    return retakes == 0
               ? ""
               : "Other work disturbed some samples, and " + retaken + " replaced them all.";
  }
  double worst = 0;
  for (const Table& table : tables) {
    for (const Row& row : table.rows) {
      for (const double share : row.values("interference")) worst = std::max(worst, share);
    }
  }
  return fmt::format(
      "THE MACHINE WAS BUSY: other programs or the host took up to {} of the cores. After {}, some "
      "samples are still disturbed, so do not trust the figures that are marked as disturbed or "
      "with *. Close what else is running, and compare again.",
      show(worst, Unit::share), retaken);
}

}  // namespace bench
