// The results of a comparison, and the forms that they are shown in.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include <fibbench/compare/scenarios.hpp>
#include <fibbench/load/verdict.hpp>

namespace bench {

/// One server in one scenario.
struct Row {
  std::string server;
  std::vector<Sample> samples;  ///< One for each repeat; none if it failed.
  std::string failure;

  /// The key's value in each repeat. Empty if one lacks it: starving must not be averaged away.
  std::vector<double> values(const std::string& key) const;
  std::optional<Figure> figure(const std::string& key) const;
  /// The median, or NaN, which fails every comparison.
  double operator[](const std::string& key) const;
  /// The most clients that any repeat starved.
  int starved() const;
  /// Whether the server was under 90% busy, so that its throughput is not its limit.
  bool limited_by_client() const { return (*this)["busy"] < 0.9; }
  /// Whether other programs or the host took too much of the cores in any repeat.
  bool disturbed() const;
  /// How its rate stands to the floor's. Nothing if it has no such ratio, or starved a client.
  std::optional<Standing> standing() const;
  /// The name of the wall that the figure shows, or nothing.
  std::string wall(const Metric& metric) const;
  /// The median with its unit, or why there is none.
  std::string cell(const Metric& metric) const;
  /// What must be read along with the figures, such as "255 starved".
  std::string note() const;
};

/// How much is measured for a figure.
struct Effort {
  int repeats = 0;
  Seconds window{};
};

struct Table {
  Scenario scenario;
  std::vector<Row> rows;
  Effort effort{};

  /// Null if that server did not take part.
  const Row* row(const std::string& server) const;
  /// The greatest value in a column, which its bars are scaled to. A share's is at least 100%.
  double scale(const Metric& metric) const;
};

struct Report {
  Machine machine;
  Effort effort{};
  Effort paired_effort{};  ///< For the scenarios that have ratios to the floor.
  std::vector<Contender> servers;
  std::vector<Contender> skipped;
  std::vector<Table> tables;
  std::vector<Verdict> verdicts;
  int retakes = 0;
  Seconds retake_budget{};  ///< The time that is left for further retakes.

  /// Sentences on the machine and the method.
  std::vector<std::string> conditions() const;
  /// Whether any row is disturbed.
  bool busy() const;
  /// What else the machine did during the run. Empty if that cost no sample.
  std::string interference() const;
};

/// Judges every target whose servers and scenario took part. A ratio is taken within each repeat,
/// and where the figures are paired, between the two servers' ratios to the floor.
std::vector<Verdict> judge(const std::vector<Table>& tables);

/// For a terminal of 100 columns, in three parts. The first needs no samples.
std::string opening_text(const Report& report);
std::string scenario_text(const Table& table, bool with_figures);
std::string closing_text(const Report& report);

/// One page that needs no other file.
std::string to_html(const Report& report);
/// The chart alone, as a file for an <img>. Nothing if the scenario `holding` was not run.
std::optional<std::string> to_svg(const Report& report);
/// The format is described in docs/fibbench.md.
std::string to_json(const Report& report);

}  // namespace bench
