#include <fibbench/check/check.hpp>

#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <future>
#include <latch>
#include <map>
#include <optional>
#include <sstream>
#include <stdexcept>
#include <system_error>

#include <fmt/format.h>

#include <fibbench/check/probes.hpp>
#include <fibbench/load/text_layout.hpp>
#include <fibloop/os/scope_exit.hpp>

namespace bench::check {
namespace {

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
void print_row(std::string_view status, std::string_view label, std::string_view text) {
  fmt::print("{}", wrap(fmt::format("{:<6}{:<18}", status, label), text, line_width()));
  std::fflush(stdout);
}

/// What came of one probe.
struct Result {
  std::string words;  ///< What went right, or why it was skipped.
  bool skipped = false;
  std::optional<Finding> finding;
  std::string doing;
  std::vector<std::string> last_words;
};

Result attempt(const Probe& probe, Trial& trial) {
  Finding finding;
  try {
    std::string outcome = probe.run(trial);
    if (const auto death = trial.subject.ending(); death && !trial.ends_server)
      throw Finding(*death);
    return {.words = std::move(outcome)};
  } catch (const Skip& skip) {
    return {.words = skip.reason, .skipped = true};
  } catch (const Finding& found) {
    finding = found;
  } catch (const std::system_error& error) {
    const bool refused = error.code() == std::errc::connection_refused;
    finding = {refused ? &causes::stopped_listening : &causes::dropped_connection,
               fmt::format("I could not {}.", error.what())};
  }
  if (trial.likelier.contains(finding.cause)) finding.cause = trial.likelier[finding.cause];
  // If the server died, then whatever a client saw is only a consequence.
  if (!trial.ends_server && finding.cause != &causes::dies_at_limit) {
    const bool is_wall = trial.expects_wall && finding.cause == probe.wall.cause;
    finding = trial.subject.ending(is_wall ? 0ms : 300ms).value_or(finding);
  }
  return {.finding = finding, .doing = trial.doing, .last_words = trial.subject.last_words()};
}

void print_failure(const Probe& probe, const Result& result) {
  const Finding& finding = *result.finding;
  print_row("FAIL", probe.name, finding.cause->title);
  const std::string start =
      probe.options.empty() ? "" : fmt::format("I started the server with {}. ", probe.options);
  print_row("", "  what I did", start + result.doing);
  print_row("", "  what happened", finding.happened);
  for (const std::string& line : result.last_words) print_row("", "  it printed", line);
  print_row("", "  likely cause", finding.cause->explanation);
  print_row("", "  read", finding.cause->reading);
}

enum class Verdict { passed, ahead, wall, skipped, failed };

/// One run of a plan.
class Check {
 public:
  explicit Check(const Plan& plan) : plan_(plan), shares_(plan.stage != 1) {}

  bool run() {
    std::vector<const Probe*> later;
    for (const Probe& probe : all_probes()) {
      if (!is_in(plan_, probe)) continue;
      probe.opens ? take(probe) : later.push_back(&probe);
    }
    // Most of a probe's time is spent asleep. But servers on one given port cannot run together.
    if (plan_.target.port == 0 && goes_on()) start_side_by_side(later);
    for (const Probe* const probe : later) take(*probe);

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
  bool goes_on() const { return answers_ && (!plan_.fail_fast || count(Verdict::failed) == 0); }

  /// Gives each probe a thread and a server of its own.
  void start_side_by_side(const std::vector<const Probe*>& probes) {
    subject_.reset();
    // A fork holds a copy of each of our sockets for a moment, which would delay a client's close.
    // So no probe begins until every server has started.
    const auto started = std::make_shared<std::latch>(probes.size());
    for (const Probe* const probe : probes) {
      const auto run = [this, probe, started, shares = shares_, at_wall = allows(probe->wall)] {
        std::unique_ptr<Subject> subject;
        {
          const fibloop::os::ScopeExit wait_for_the_others([&] { started->arrive_and_wait(); });
          subject = start_server(probe->options);
        }
        Trial trial{.subject = *subject, .shares = shares, .expects_wall = at_wall};
        return attempt(*probe, trial);
      };
      under_way_[probe] = std::async(std::launch::async, run);
    }
  }

  void take(const Probe& probe) {
    if (!goes_on()) return verdicts_.push_back(Verdict::skipped);
    const Result result =
        under_way_.contains(&probe) ? under_way_[&probe].get() : attempt_in_turn(probe);
    verdicts_.push_back(judge(probe, result));
    if (verdicts_.back() != Verdict::failed) return;
    if (probe.run == one_request) answers_ = false;
    if (probe.run == second_client) shares_ = false;
  }

  /// Keeps the server that is running, if it has the right options.
  Result attempt_in_turn(const Probe& probe) {
    if (!subject_ || probe.options != options_) {
      subject_.reset();
      subject_ = start_server(options_ = probe.options);
    }
    Trial trial{.subject = *subject_, .shares = shares_, .expects_wall = allows(probe.wall)};
    Result result = attempt(probe, trial);
    // A fresh server keeps one fault from failing every later probe.
    if (subject_->is_ours() && (result.finding || trial.ends_server)) {
      subject_.reset();
    } else if (result.finding && !accepts_connections(subject_->address())) {
      answers_ = false;
    }
    return result;
  }

  std::unique_ptr<Subject> start_server(const std::string& options) const {
    Target target = plan_.target;
    std::istringstream words(options);
    for (std::string word; words >> word;) target.command.push_back(word);
    if (plan_.stage > 0) target.soft_descriptor_limit = 1024;  // As on most machines.
    try {
      return std::make_unique<Subject>(target);
    } catch (const std::runtime_error& error) {
      if (options.empty()) throw;
      throw std::runtime_error(
          fmt::format("the next probe adds {} to the command, and then {}", options, error.what()));
    }
  }

  /// Whether the server may hit this wall: it is the stage's own, or it is a later stage's and the
  /// server has removed an earlier one.
  bool allows(const Wall& wall) const {
    return plan_.stage > 0 && plan_.stage < wall.removed_in &&
           (plan_.stage >= wall.first_stage || count(Verdict::ahead) > 0);
  }

  Verdict judge(const Probe& probe, const Result& result) const {
    if (result.skipped) {
      print_row("skip", probe.name, result.words);
      return Verdict::skipped;
    }
    if (!result.finding) return pass(probe, result.words);
    if (allows(probe.wall) && result.finding->cause == probe.wall.cause) {
      print_row("wall", probe.name,
                fmt::format("{} Expected in stage {}.", result.finding->happened, plan_.stage));
      print_row("", "", probe.wall.lesson);
      return Verdict::wall;
    }
    print_failure(probe, result);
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
  std::unique_ptr<Subject> subject_;  // For the probes that take turns.
  std::string options_;               // Those that subject_ was started with.
  std::vector<Verdict> verdicts_;
  bool answers_ = true;
  bool shares_;
  std::map<const Probe*, std::future<Result>> under_way_;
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
