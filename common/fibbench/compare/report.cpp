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

bool Row::level_with(const Row& other, const std::string& key) const {
  const auto range_of = [&](const Row& row) {
    const Figure figure = row.figure(key).value();
    // One run has no range, but another would often differ by this much.
    const double doubt = row.samples.size() == 1 ? 0.1 : 0;
    return std::pair(figure.least * (1 - doubt), figure.most * (1 + doubt));
  };
  const auto [least, most] = range_of(*this);
  const auto [other_least, other_most] = range_of(other);
  return least <= other_most && other_least <= most;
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
      if (const auto figure = row.figure(column.key)) most = std::max(most, figure->most);
    }
  }
  return most;
}

std::vector<std::string> Report::conditions() const {
  const bool one_core = machine.cores.size() == 1;
  std::vector<std::string> lines{
      fmt::format("{}, {} usable core{}, {}. A heavy request is fibonacci({}): {} here.",
                  machine.processor, machine.cores.size(), one_core ? "" : "s", machine.kernel,
                  machine.heavy_n, show(machine.heavy_time)),
      one_core ? "Server and client share the one core, so each slows the other."
               : "Server and client have a core each; with heavy requests, both may use all cores.",
      repeats == 1
          ? "Each figure is from one run, so small differences are noise."
          : fmt::format("Each figure is the median of {} interleaved runs, ± half their range.",
                        repeats),
      "Starved: a client got no reply. Client-limited: the server was under 90% busy."};
  if (machine.most_connections < wanted_connections) {
    lines.push_back(fmt::format(
        "Scaled down: the descriptor limit (ulimit -Hn) allows {} connections in place of {}.",
        show(machine.most_connections, Unit::count), show(wanted_connections, Unit::count)));
  }
  for (const Contender& server : skipped) {
    lines.push_back(fmt::format("Skipped {}, which is not built: {}.", server.name, server.remedy));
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
  int samples = 0;
  int disturbed = 0;
  double worst = 0;
  for (const Table& table : tables) {
    for (const Row& row : table.rows) {
      for (const Sample& sample : row.samples) {
        ++samples;
        if (sample.at("interference") > most_interference) ++disturbed;
        worst = std::max(worst, sample.at("interference"));
      }
    }
  }
  return fmt::format(
      "THE MACHINE WAS BUSY: other programs or the host took up to {} of the cores. After {}, {} "
      "of {} samples are still disturbed, so do not trust the figures that are marked as disturbed "
      "or with *. Close what else is running, and compare again.",
      show(worst, Unit::share), retaken, disturbed, samples);
}

TextTable Report::summary() const {
  TextTable grid{{""}};
  for (const Contender& server : servers) grid.push_back({server.name});
  for (const Table& table : tables) {
    if (table.scenario.headline.empty()) continue;
    grid[0].push_back(table.scenario.headline);
    for (std::size_t index = 0; index < servers.size(); ++index) {
      const Row& row = *table.row(servers[index].name);
      const std::string cell = row.cell(table.scenario.metrics[0]) + (row.disturbed() ? "*" : "");
      grid[index + 1].push_back(row.starved() > 0 ? "starved" : cell);
    }
  }
  if (grid[0].size() <= 2 || servers.size() < 2) grid.clear();
  return grid;
}

}  // namespace bench
