// Runs the scenarios on the servers, and shows and saves the results.
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace bench {

struct CompareOptions {
  bool peers = false;
  bool quick = false;
  bool tables = false;  ///< Whether to print each scenario's figures, even if there is a summary.
  std::vector<std::string> servers;      ///< Empty for those of the suite.
  std::vector<std::string> scenarios;    ///< Empty for those of the suite.
  std::vector<std::string> own_servers;  ///< Each is NAME=COMMAND, and joins the others.
  int repeats = 0;                       ///< 0 for the default.
  double duration = 0;                   ///< Seconds for one measurement; 0 for the default.
  std::optional<double> retake_budget;   ///< Seconds in all for retaking disturbed samples.
  std::optional<std::string> json_path;
  std::optional<std::string> html_path;
  std::optional<std::string> chart_path;
};

/// Returns whether every server came through; one that fails is reported, and the rest go on.
/// An unknown name, a command that starts no server or a path that cannot be written throws before
/// anything is measured.
bool run_compare(const CompareOptions& options);

}  // namespace bench
