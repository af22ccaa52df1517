#include <fibbench/check/check.hpp>

#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <optional>
#include <sstream>
#include <stdexcept>
#include <system_error>

#include <fmt/format.h>

#include <fibbench/check/probes.hpp>

namespace bench::check {
namespace {

/// A failure that some stages have on purpose.
struct Wall {
  int first_stage = 0;  ///< The stage that comes up against it.
  int removed_in = 0;
  const Cause* cause = nullptr;
  std::string_view lesson;
};

struct Probe {
  std::string_view name;
  std::string (*run)(Trial&);
  int first_stage = 0;  ///< If not 0, it is run only from that stage on, or by name.
  bool needs_two_clients = false;
  std::vector<std::string> options;  ///< Added to the server's command.
  Wall wall;
};

const std::vector<Probe>& all_probes() {
  static const std::vector<Probe> probes{
      {.name = "one-request", .run = one_request},
      {.name = "split-request", .run = split_request},
      {.name = "batch", .run = batch},
      {.name = "bad-input", .run = bad_input},
      {.name = "half-close", .run = half_close},
      {.name = "reset", .run = reset},
      {.name = "second-client",
       .run = second_client,
       .wall = {1, 2, &causes::one_at_a_time,
                "A blocked read holds the only thread. Stage 2 takes turns."}},
      {.name = "idle-cpu",
       .run = idle_cpu,
       .wall = {2, 3, &causes::busy_polling, "It can only keep trying. Stage 3 sleeps in select."}},
      {.name = "slow-reader", .run = slow_reader},
      {.name = "flood", .run = flood, .needs_two_clients = true},
      {.name = "many-connections",
       .run = many_connections,
       .needs_two_clients = true,
       .wall = {3, 5, &causes::connection_limit,
                "select stops at descriptor 1024. Stage 5 has epoll."}},
      {.name = "few-writes",
       .run = few_writes,
       .first_stage = 7,
       .wall = {7, 8, &causes::write_per_reply,
                "Each reply is a system call. Stage 8 gathers them."}},
      {.name = "bounded-memory", .run = bounded_memory, .first_stage = 8},
      {.name = "heavy-neighbour",
       .run = heavy_neighbour,
       .needs_two_clients = true,
       .wall = {2, 9, &causes::computes_on_loop, "There is one thread. Stage 9 has workers."}},
      {.name = "idle-timeout", .run = idle_timeout, .first_stage = 6, .options = idle_option},
      {.name = "delay", .run = delay, .first_stage = 6, .options = delay_option},
      {.name = "overlap",
       .run = overlap,
       .first_stage = 6,
       .options = delay_option,
       .wall = {6, 7, &causes::serial_delays,
                "They wait one after another. Stage 7 overlaps them."}},
      {.name = "graceful-stop", .run = graceful_stop, .first_stage = 9, .options = stop_option},
  };
  return probes;
}

bool is_in(const Plan& plan, const Probe& probe) {
  if (plan.only.empty()) return probe.first_stage <= plan.stage;
  return std::ranges::count(plan.only, probe.name) > 0;
}

/// The terminal's, or $COLUMNS behind a pipe; 100 at most.
std::size_t line_width() {
  winsize terminal{};
  ::ioctl(STDOUT_FILENO, TIOCGWINSZ, &terminal);
  std::size_t width = terminal.ws_col;
  if (const char* const columns = std::getenv("COLUMNS"); width == 0 && columns != nullptr) {
    width = std::strtoul(columns, nullptr, 10);
  }
  return width == 0 ? 100 : std::clamp<std::size_t>(width, 50, 100);
}

/// Prints text from column 24 on, wrapped to fit a terminal.
void print_row(std::string_view status, std::string_view label, const std::string& text) {
  constexpr std::size_t margin = 23;
  std::string line = fmt::format("{:<6}{:<17}", status, label);
  std::istringstream words(text);
  for (std::string word; words >> word;) {
    if (line.size() > margin && line.size() + word.size() >= line_width()) {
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

enum class Verdict { passed, ahead, wall, skipped, failed };

/// One run of a plan.
class Check {
 public:
  explicit Check(const Plan& plan) : plan_(plan), shares_(plan.stage != 1) {}

  bool run() {
    for (const Probe& probe : all_probes()) {
      if (is_in(plan_, probe)) verdicts_.push_back(take(probe));
    }
    const bool as_expected = count(Verdict::failed) == 0;
    fmt::print("\n{}: {} passed, {} at an expected wall, {} skipped, {} failed.\n",
               as_expected ? "All as expected" : "Not yet",
               count(Verdict::passed) + count(Verdict::ahead), count(Verdict::wall),
               count(Verdict::skipped), count(Verdict::failed));
    if (!answers_) fmt::print("The remaining probes need a server that answers.\n");
    return as_expected;
  }

 private:
  std::ptrdiff_t count(Verdict verdict) const { return std::ranges::count(verdicts_, verdict); }

  Verdict take(const Probe& probe) {
    if (!answers_ || (plan_.fail_fast && count(Verdict::failed) > 0)) return Verdict::skipped;
    if (probe.needs_two_clients && !shares_) {
      print_row("skip", probe.name, "it needs a server that serves two clients at once");
      return Verdict::skipped;
    }
    start_server(probe.options);
    Trial trial{.subject = *subject_, .shares = shares_};
    const Verdict verdict = judge(probe, trial);
    if (verdict != Verdict::failed) return verdict;

    if (probe.run == one_request) answers_ = false;
    if (probe.run == second_client) shares_ = false;
    // A fresh server keeps one fault from failing every later probe.
    if (subject_->is_ours()) {
      subject_.reset();
    } else if (!accepts_connections(subject_->address())) {
      answers_ = false;
    }
    return verdict;
  }

  /// Keeps the one that is running, if it has these options.
  void start_server(const std::vector<std::string>& options) {
    if (subject_ && options == options_) return;
    options_ = options;
    Target target = plan_.target;
    target.command.insert(target.command.end(), options.begin(), options.end());
    try {
      subject_.emplace(target);
    } catch (const std::runtime_error& error) {
      if (options.empty()) throw;
      throw std::runtime_error(fmt::format("the next probe adds {} {} to the command, and then {}",
                                           options[0], options[1], error.what()));
    }
  }

  /// Whether the stage comes up against this wall. So may a server that has gone past an earlier
  /// wall, and is then no worse for it.
  bool allows(const Wall& wall) const {
    return plan_.stage > 0 && plan_.stage < wall.removed_in &&
           (plan_.stage >= wall.first_stage || count(Verdict::ahead) > 0);
  }

  Verdict judge(const Probe& probe, Trial& trial) const {
    Finding finding;
    try {
      const std::string outcome = probe.run(trial);
      if (const auto death = trial.subject.ending(); death && !trial.ends_server)
        throw Finding(*death);
      return pass(probe, outcome);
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
    if (!trial.ends_server && finding.cause != &causes::dies_at_limit) {
      finding = trial.subject.ending(300ms).value_or(finding);
    }

    if (allows(probe.wall) && finding.cause == probe.wall.cause) {
      print_row("wall", probe.name,
                fmt::format("{} Expected in stage {}.", finding.happened, plan_.stage));
      print_row("", "", std::string(probe.wall.lesson));
      return Verdict::wall;
    }
    print_failure(probe, trial, finding);
    return Verdict::failed;
  }

  Verdict pass(const Probe& probe, const std::string& outcome) const {
    // An earlier fault may be what hides the wall: a server that blocks does not spin.
    if (!allows(probe.wall) || count(Verdict::failed) > 0) {
      print_row("ok", probe.name, outcome);
      return Verdict::passed;
    }
    print_row("ahead", probe.name, outcome);
    print_row("", "",
              fmt::format("You have removed this wall already. Try the check with --stage {}.",
                          probe.wall.removed_in));
    return Verdict::ahead;
  }

  const Plan& plan_;
  std::optional<Subject> subject_;
  std::vector<std::string> options_;  // Those that subject_ was started with.
  std::vector<Verdict> verdicts_;
  bool answers_ = true;
  bool shares_;
};

}  // namespace

std::vector<std::string> probe_names() {
  std::vector<std::string> names;
  for (const Probe& probe : all_probes()) names.emplace_back(probe.name);
  return names;
}

bool needs_command(const Plan& plan) {
  return std::ranges::any_of(all_probes(), [&](const Probe& probe) {
    return is_in(plan, probe) && !probe.options.empty();
  });
}

bool run(const Plan& plan) { return Check(plan).run(); }

}  // namespace bench::check
