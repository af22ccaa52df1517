#include <fibbench/compare/findings.hpp>

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include <fibbench/compare/walls.hpp>

namespace bench {
namespace {

/// "a, b and c"
std::string names_of(const std::vector<const Row*>& rows) {
  std::string names;
  for (const Row* row : rows) {
    if (row != rows.front()) names += row == rows.back() ? " and " : ", ";
    names += row->server;
  }
  return names;
}

bool is_sound(const Row& row) { return row.failure.empty() && !row.disturbed(); }

/// The rows of a table that have something in common. Nothing is concluded from a disturbed one.
class Those {
 public:
  Those(const Table& table, const std::function<bool(const Row&)>& belongs) {
    for (const Row& row : table.rows) {
      if (is_sound(row) && belongs(row)) rows_.push_back(&row);
    }
    all_ = rows_.size() == table.rows.size();
  }

  std::string names() const { return all_ && rows_.size() > 2 ? "all of them" : names_of(rows_); }

  /// "With a, b and c, WHAT. ", or nothing if there are no such rows.
  std::string say(const std::string& what) const {
    return rows_.empty() ? "" : fmt::format("With {}, {}. ", names(), what);
  }

  /// "1.98x to 2.03x", or one value if they all read the same.
  std::string range(const std::string& key, Unit unit) const {
    if (rows_.empty()) return "";
    const std::string from = show((*least(key))[key], unit);
    const std::string to = show((*most(key))[key], unit);
    return from == to ? from : from + " to " + to;
  }

  /// These need at least one row.
  const Row* least(const std::string& key) const {
    return std::ranges::min(rows_, {}, [&](const Row* row) { return (*row)[key]; });
  }
  const Row* most(const std::string& key) const {
    return std::ranges::max(rows_, {}, [&](const Row* row) { return (*row)[key]; });
  }

  std::size_t size() const { return rows_.size(); }

 private:
  std::vector<const Row*> rows_;
  bool all_;
};

bool starves(const Row& row) { return row.starved() > 0; }

Those measured(const Table& table, const std::string& key) {
  return {table, [&](const Row& row) { return !starves(row) && !std::isnan(row[key]); }};
}

/// Those whose range overlaps that of `best`, which is one of them.
Those level_with(const Table& table, const Row& best, const std::string& key) {
  return {table, [&](const Row& row) {
            return !starves(row) && row.figure(key) && row.level_with(best, key);
          }};
}

/// A disturbed server might have won, so a winner is named only if there is none.
bool can_be_ranked(const Table& table) {
  return std::ranges::none_of(table.rows,
                              [](const Row& row) { return row.disturbed() && !starves(row); });
}

std::string name_the_fastest(const Table& table) {
  const Those fair = measured(table, "throughput");
  if (fair.size() == 0 || !can_be_ranked(table)) return "";
  const Row& best = *fair.most("throughput");
  const Those leaders = level_with(table, best, "throughput");
  const std::string figures = leaders.range("throughput", Unit::rate) + " at " +
                              leaders.range("cpu_per_request", Unit::seconds) + " of CPU each";
  if (fair.size() == 1) return fmt::format("Here {} answers {}. ", best.server, figures);
  if (leaders.size() == 1) return fmt::format("The fastest is {}, with {}. ", best.server, figures);
  return fmt::format("There is no winner: {} are too close to tell apart, with {}. ",
                     leaders.names(), figures);
}

std::string against_floor(const Table& table) {
  const Row* const floor = table.row("floor");
  if (floor == nullptr || !is_sound(*floor)) return "";
  std::string ratios;
  for (const Row& row : table.rows) {
    if (!row.against_floor || !is_sound(row) || starves(row)) continue;
    ratios += fmt::format("{}{} {}{}", ratios.empty() ? "" : ", ", row.server,
                          show(row["throughput"] / (*floor)["throughput"], Unit::ratio),
                          row.level_with(*floor, "throughput") ? " (level)" : "");
  }
  return ratios.empty() ? "" : "Against the floor: " + ratios + ". ";
}

std::string explain_disturbance(const Table& table) {
  std::vector<const Row*> disturbed;
  for (const Row& row : table.rows) {
    if (row.disturbed()) disturbed.push_back(&row);
  }
  if (disturbed.empty()) return "";
  if (disturbed.size() == table.rows.size()) {
    return "The machine was busy with other work, so nothing is concluded from these figures. ";
  }
  return fmt::format("The machine was busy with other work, so nothing is concluded about {}. ",
                     names_of(disturbed));
}

}  // namespace

std::string explain_two_heavy(const Table& table) {
  const Those slowed(table, walls::takes_turns);
  const Those parallel(
      table, [](const Row& row) { return row.figure("slowdown") && !walls::takes_turns(row); });
  return Those(table, starves).say("the second client gets nothing while the first stays") +
         slowed.say("both are served, but a reply takes " + slowed.range("slowdown", Unit::ratio) +
                    " as long: they take turns on one thread, which adds no CPU") +
         parallel.say("a reply takes " + parallel.range("slowdown", Unit::ratio) +
                      " as long: the two are computed side by side");
}

std::string explain_idle(const Table& table) {
  const Those spinning(table, walls::spins);
  const Those asleep(table, [](const Row& row) { return row.figure("cpu") && !walls::spins(row); });
  return spinning.say("doing nothing burns " + spinning.range("cpu", Unit::share) + " of a core") +
         asleep.say("waiting costs under 1%: the server sleeps in the kernel until there is work");
}

std::string explain_throughput(const Table& table) {
  const Those starving(table, starves);
  return starving.say(starving.range("starved", Unit::count) + " clients get no reply") +
         name_the_fastest(table) + against_floor(table);
}

std::string explain_single(const Table& table) {
  const Those awake(table, [](const Row& row) { return row["busy"] >= 0.9; });
  return explain_throughput(table) +
         awake.say("the server hardly sleeps between requests, so it need not be woken");
}

std::string explain_pipelined(const Table& table) {
  const Those unbatched(table,
                        [&](const Row& row) { return walls::writes_each_reply(table, row); });
  return explain_throughput(table) +
         unbatched.say("a request still costs " +
                       unbatched.range("cpu_per_request", Unit::seconds) +
                       ": a stage writes each reply separately, for clarity");
}

std::string explain_holding(const Table& table, const Machine& machine) {
  const int all = machine.most_connections;
  const Those one(table, [](const Row& row) { return row["served"] == 1; });
  const Those some(table, [=](const Row& row) { return row["served"] > 1 && row["served"] < all; });
  const Those every(table, [=](const Row& row) { return row["served"] == all; });
  const Those slowed(table,
                     [&](const Row& row) { return walls::slowed_by_idle_clients(table, row); });
  const std::string cost = ", at " + every.range("memory", Unit::bytes) + " each";
  return one.say("one client is served and the rest starve") +
         some.say(some.range("served", Unit::count) + " are served and the rest starve") +
         every.say("all are served" + (all > fewest_for_memory ? cost : "")) +
         slowed.say("the idle ones slow the active one to " +
                    slowed.range("round_trip", Unit::seconds) + " a request");
}

std::string explain_mixed(const Table& table, const Machine& machine) {
  const Those behind(table,
                     [&](const Row& row) { return walls::waits_behind_heavy(row, machine); });
  const Those ahead(table, [&](const Row& row) {
    return row.figure("p99") && !walls::waits_behind_heavy(row, machine);
  });
  return Those(table, [](const Row& row) { return std::isnan(row["p99"]); })
             .say("the light client gets no reply") +
         behind.say("the light client waits behind heavy work: p99 is " +
                    behind.range("p99", Unit::seconds)) +
         ahead.say("the light client overtakes heavy work: p99 is " +
                   ahead.range("p99", Unit::seconds));
}

std::string explain_short(const Table& table) {
  const Those answered = measured(table, "p99");
  return Those(table, starves).say("the short job waits for as long as the long ones last") +
         answered.say("the short job overtakes them: p99 is " +
                      answered.range("p99", Unit::seconds));
}

std::string explain_fixed_rates(const Table& table) {
  const Those all = measured(table, "cpu_at_1000");
  if (all.size() == 0) return Those(table, starves).say("clients get no reply");
  const Row& best = *all.least("cpu_at_20000");
  const bool wins =
      all.size() > 1 && can_be_ranked(table) && level_with(table, best, "cpu_at_20000").size() == 1;
  return fmt::format("A request costs {} at 1,000 a second, and {} at 20,000{}. ",
                     all.range("cpu_at_1000", Unit::seconds),
                     all.range("cpu_at_20000", Unit::seconds),
                     wins ? ", where " + best.server + " is cheapest" : "");
}

std::string explain_bursts(const Table& table) {
  std::string text = Those(table, starves).say("clients get no reply");
  const Those all = measured(table, "mean_of_10000");
  if (all.size() == 0) return text;
  const Row& quick = *all.least("mean_of_10000");
  const Row& slow = *all.most("mean_of_10000");
  if (quick.level_with(slow, "mean_of_10000")) {
    return text + all.say("10,000 clients wait " + all.range("mean_of_10000", Unit::seconds) +
                          " on average");
  }
  return text +
         fmt::format(
             "With {}, the mean wait is {} that of {} for 1,000 clients, and {} for 10,000. ",
             slow.server, show(slow["mean_of_1000"] / quick["mean_of_1000"], Unit::ratio),
             quick.server, show(slow["mean_of_10000"] / quick["mean_of_10000"], Unit::ratio));
}

std::string explain(const Table& table) {
  std::string text = table.scenario.finding(table) + explain_disturbance(table);
  for (const Row& row : table.rows) {
    if (!row.failure.empty()) text += fmt::format("FAILED {}: {} ", row.server, row.failure);
  }
  return text.substr(0, text.find_last_not_of(" \n") + 1);
}

}  // namespace bench
