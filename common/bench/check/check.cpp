#include <bench/check/check.hpp>

#include <algorithm>
#include <array>
#include <cstdio>
#include <optional>
#include <sstream>
#include <system_error>

#include <fmt/format.h>

#include <bench/check/probes.hpp>

namespace bench::check {
namespace {

/// A failure that some stages have on purpose.
struct Wall {
  int first_stage = 0;
  int last_stage = -1;
  const Cause* cause = nullptr;
  std::string_view lesson;

  bool stands_in(int stage) const { return first_stage <= stage && stage <= last_stage; }
};

struct Probe {
  std::string_view name;
  std::string (*run)(Trial&);
  bool needs_two_clients = false;
  Wall wall;
};

const std::array all_probes{
    Probe{"one-request", one_request},
    Probe{"split-request", split_request},
    Probe{"batch", batch},
    Probe{"bad-input", bad_input},
    Probe{"half-close", half_close},
    Probe{"reset", reset},
    Probe{"second-client",
          second_client,
          false,
          {1, 1, &causes::one_at_a_time, "A blocked read holds the only thread. Stage 2 yields."}},
    Probe{"idle-cpu",
          idle_cpu,
          false,
          {2, 2, &causes::busy_polling, "The tasks keep trying. Stage 3 sleeps in select."}},
    Probe{"slow-reader", slow_reader},
    Probe{"flood", flood, true},
    Probe{"many-connections",
          many_connections,
          true,
          {3, 4, &causes::connection_limit, "select stops at descriptor 1024. Stage 5 has epoll."}},
    Probe{"heavy-neighbour",
          heavy_neighbour,
          true,
          {2, 5, &causes::computes_on_loop, "There is one thread. The capstone has workers."}},
};

/// Prints text from column 24 on, wrapped to fit a terminal.
void print_row(std::string_view status, std::string_view label, const std::string& text) {
  constexpr std::size_t margin = 23;
  std::string line = fmt::format("{:<6}{:<17}", status, label);
  std::istringstream words(text);
  for (std::string word; words >> word;) {
    if (line.size() > margin && line.size() + word.size() >= 100) {
      fmt::print("{}\n", std::exchange(line, std::string(margin, ' ')));
    }
    line += ' ' + word;
  }
  fmt::print("{}\n", line);
  std::fflush(stdout);
}

void print_failure(const Probe& probe, const Trial& trial, const Finding& finding) {
  print_row("FAIL", probe.name, std::string(finding.cause->title));
  print_row("", "  what I did", trial.doing);
  print_row("", "  what happened", finding.happened);
  for (const std::string& line : trial.subject.last_words()) print_row("", "  it printed", line);
  print_row("", "  likely cause", std::string(finding.cause->explanation));
  print_row("", "  read", std::string(finding.cause->reading));
}

enum class Verdict { passed, wall, skipped, failed };

Verdict judge(const Probe& probe, Trial& trial, int stage, bool failed_before) {
  Finding finding;
  try {
    const std::string outcome = probe.run(trial);
    if (trial.subject.ending()) throw Finding{};
    // An earlier fault may be what hides the wall: a server that blocks does not spin.
    if (!probe.wall.stands_in(stage) || failed_before) {
      print_row("ok", probe.name, outcome);
      return Verdict::passed;
    }
    finding = {&causes::missing_wall,
               fmt::format("Stage {} has a wall here, but {}.", stage, outcome)};
  } catch (const Skip& skip) {
    print_row("skip", probe.name, skip.reason);
    return Verdict::skipped;
  } catch (const Finding& found) {
    finding = found;
  } catch (const std::system_error& error) {
    const bool refused = error.code() == std::errc::connection_refused;
    finding = {refused ? &causes::stopped_listening : &causes::dropped_connection,
               fmt::format("I could not {}.", error.what())};
  }
  // If the server died, then whatever a client saw is only a consequence.
  if (const auto death = trial.subject.ending(300ms)) finding = *death;

  if (probe.wall.stands_in(stage) && finding.cause == probe.wall.cause) {
    print_row("wall", probe.name, fmt::format("{} Expected in stage {}.", finding.happened, stage));
    print_row("", "", std::string(probe.wall.lesson));
    return Verdict::wall;
  }
  print_failure(probe, trial, finding);
  return Verdict::failed;
}

}  // namespace

std::vector<std::string> probe_names() {
  std::vector<std::string> names;
  names.reserve(all_probes.size());
  for (const Probe& probe : all_probes) names.emplace_back(probe.name);
  return names;
}

bool run(const Plan& plan) {
  std::optional<Subject> subject;
  std::vector<Verdict> verdicts;
  const auto count = [&](Verdict verdict) { return std::ranges::count(verdicts, verdict); };
  bool answers = true;
  bool shares = plan.stage != 1;
  for (const Probe& probe : all_probes) {
    if (!plan.only.empty() && std::ranges::count(plan.only, probe.name) == 0) continue;
    if (!answers || (probe.needs_two_clients && !shares)) {
      if (answers)
        print_row("skip", probe.name, "it needs a server that serves two clients at once");
      verdicts.push_back(Verdict::skipped);
      continue;
    }
    if (!subject) subject.emplace(plan.target);
    Trial trial{.subject = *subject, .shares = shares};
    verdicts.push_back(judge(probe, trial, plan.stage, count(Verdict::failed) > 0));
    if (verdicts.back() != Verdict::failed) continue;

    if (probe.run == one_request) answers = false;
    if (probe.run == second_client) shares = false;
    // A fresh server keeps one fault from failing every later probe.
    if (subject->is_ours()) {
      subject.reset();
    } else if (!accepts_connections(subject->address())) {
      answers = false;
    }
  }

  const bool as_expected = count(Verdict::failed) == 0;
  fmt::print("\n{}: {} passed, {} at an expected wall, {} skipped, {} failed.\n",
             as_expected ? "All as expected" : "Not yet", count(Verdict::passed),
             count(Verdict::wall), count(Verdict::skipped), count(Verdict::failed));
  if (!answers) fmt::print("The remaining probes need a server that answers.\n");
  return as_expected;
}

}  // namespace bench::check
