#include <fibbench/compare/compare.hpp>

#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <filesystem>
#include <fstream>
#include <set>
#include <stdexcept>

#include <fmt/format.h>

#include <fibbench/compare/glance.hpp>
#include <fibbench/compare/report.hpp>
#include <fibbench/compare/sampler.hpp>
#include <fibloop/os/error.hpp>

namespace bench {
namespace {

namespace fs = std::filesystem;
using fibloop::os::checked;
using fibloop::os::throw_errno;

/// The items that are named, or with no names those of the suite. "stage5" names both its rows.
template <typename Item>
std::vector<Item> choose(std::vector<Item> items, const std::vector<std::string>& names,
                         Suite suite, std::string_view kind) {
  const auto is_named = [&, all = items](const Item& item, const std::string& name) {
    const bool exact = std::ranges::count(all, name, &Item::name) > 0;
    return exact ? item.name == name : item.name.starts_with(name + '-');
  };
  for (const std::string& name : names) {
    if (std::ranges::any_of(items, [&](const Item& item) { return is_named(item, name); }))
      continue;
    std::string known;
    for (const Item& item : items) known += (known.empty() ? "" : ", ") + item.name;
    throw std::runtime_error(fmt::format("there is no {} {:?}; choose from {}", kind, name, known));
  }
  std::erase_if(items, [&](const Item& item) {
    if (names.empty()) return item.suite != suite && item.suite != Suite::both;
    return std::ranges::none_of(names, [&](const auto& name) { return is_named(item, name); });
  });
  return items;
}

Effort effort_for(const CompareOptions& options, bool paired) {
  constexpr int enough_to_judge = Figure::fewest_to_judge;
  Effort effort{.repeats = options.peers ? enough_to_judge : 3, .window = Seconds(0.2)};
  // Many short runs, since few of them then straddle a change in the machine's speed. The peers'
  // scenarios need longer ones, for a throng of clients and for low rates.
  if (paired) effort = {.repeats = 11, .window = Seconds(options.peers ? 0.1 : 0.04)};
  if (options.quick) effort.repeats = paired ? enough_to_judge : 1;
  if (options.repeats > 0) effort.repeats = options.repeats;
  if (options.duration > 0) effort.window = Seconds(options.duration);
  return effort;
}

/// A report with its tables laid out, and no samples yet.
Report plan(const CompareOptions& options) {
  const Suite suite = options.peers ? Suite::peers : Suite::stages;
  Report report{.machine = Machine::examine(),
                .effort = effort_for(options, /*paired=*/false),
                .paired_effort = effort_for(options, /*paired=*/true),
                .retake_budget = Seconds(options.retake_budget.value_or(options.quick ? 10 : 30))};
  std::vector<Contender> known = all_contenders(report.machine);
  std::vector<std::string> names = options.servers;
  for (const std::string& definition : options.own_servers) {
    known.push_back(own_contender(definition, known));
    if (!names.empty()) names.push_back(known.back().name);
  }
  for (const auto& server : choose(known, names, suite, "server")) {
    (std::filesystem::exists(server.command[0]) ? report.servers : report.skipped)
        .push_back(server);
  }
  if (report.servers.empty()) {
    throw std::runtime_error(
        fmt::format("{} is not built; {}", report.skipped[0].name, report.skipped[0].remedy()));
  }
  for (const auto& scenario :
       choose(all_scenarios(report.machine), options.scenarios, suite, "scenario")) {
    Table table{.scenario = scenario,
                .effort = scenario.paired.empty() ? report.effort : report.paired_effort};
    for (const Contender& server : report.servers) {
      if (scenario.wait_ms == 0 || server.simulates_io) table.rows.push_back({server.name});
    }
    if (!table.rows.empty()) report.tables.push_back(table);
  }
  if (report.tables.empty()) {
    throw std::runtime_error("that scenario needs a server that simulates I/O: fiber or workers");
  }
  return report;
}

/// A line that the next one overwrites. Only a terminal gets it.
void show_progress(const std::string& text) {
  if (::isatty(STDERR_FILENO) != 0) fmt::print(stderr, "\r\033[K{}", text);
}

void print_now(const std::string& text) {
  show_progress("");
  fmt::print("{}", text);
  std::fflush(stdout);
}

void add_sample(Row& row, const Table& table, Report& report) {
  try {
    const auto server = std::ranges::find(report.servers, row.server, &Contender::name);
    row.samples.push_back(take_sample(report, table, *server));
  } catch (const std::exception& error) {
    row.failure = error.what();
    row.samples.clear();
  }
}

/// Even a ratio shifts with the state of the machine, which may last for many seconds. So scenarios
/// and servers take turns, and each figure's samples are spread over the whole comparison.
void take_samples(Report& report) {
  const int rounds = std::max(report.effort.repeats, report.paired_effort.repeats);
  for (int round = 1; round <= rounds; ++round) {
    for (Table& table : report.tables) {
      const int due = round * table.effort.repeats / rounds;
      for (Row& row : table.rows) {
        if (!row.failure.empty() || std::ssize(row.samples) == due) continue;
        show_progress(
            fmt::format("round {} of {}: {}, {}", round, rounds, table.scenario.name, row.server));
        add_sample(row, table, report);
      }
    }
  }
}

/// A device or a pipe is written to, and any other file is replaced.
bool is_replaced(const fs::path& file) { return !exists(file) || is_regular_file(file); }

fs::path resolve(const fs::path& file) {
  return is_replaced(file) ? weakly_canonical(fs::current_path() / file) : file;
}

/// A comparison takes minutes, so a file that it could not save is refused beforehand.
void check_output_files(const CompareOptions& options) {
  std::set<fs::path> files;
  for (const auto& name : {options.json_path, options.html_path, options.chart_path}) {
    if (!name) continue;
    const std::string failure = "cannot write " + *name;
    const fs::path file = resolve(*name);
    if (is_directory(file)) throw std::system_error(EISDIR, std::generic_category(), failure);
    if (exists(file)) checked(::access(file.c_str(), W_OK), failure);
    if (is_replaced(file)) checked(::access((file.parent_path() / ".").c_str(), W_OK), failure);
    if (!files.insert(file).second) {
      throw std::runtime_error("two of --json, --html and --chart name the same file");
    }
  }
}

/// The old content stays until the new one is complete.
void save(const std::optional<std::string>& name, std::string_view what, std::string_view text) {
  if (!name) return;
  const fs::path file = resolve(*name);
  const fs::path draft = file.string() + (is_replaced(file) ? ".draft" : "");
  if (!(std::ofstream(draft) << text << std::flush)) throw_errno("cannot write " + draft.string());
  if (draft != file) rename(draft, file);
  fmt::print("{:<9}{}\n", what, file.string());
}

}  // namespace

bool run_compare(const CompareOptions& options) {
  check_output_files(options);
  Report report = plan(options);
  const bool with_figures = options.tables || at_a_glance(report).empty();
  print_now(opening_text(report));
  take_samples(report);
  bool passed = true;
  for (const Table& table : report.tables) {
    print_now(scenario_text(table, with_figures));
    for (const Row& row : table.rows) passed = passed && row.failure.empty();
  }
  if (options.peers) report.verdicts = judge(report.tables);
  print_now(closing_text(report) + '\n');

  save(options.json_path, "Figures:", to_json(report));
  save(options.html_path, "Page:", to_html(report));
  if (const auto svg = to_svg(report)) {
    save(options.chart_path, "Chart:", *svg);
  } else if (options.chart_path) {
    fmt::print("No chart is saved, because it needs the scenario holding.\n");
  }
  return passed;
}

}  // namespace bench
