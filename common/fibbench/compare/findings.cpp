#include <fibbench/compare/findings.hpp>

#include <algorithm>
#include <cmath>
#include <functional>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <fibbench/compare/walls.hpp>

namespace bench {
namespace {

using walls::starves;
using Predicate = std::function<bool(const Row&)>;

/// The names of the rows that belong. A run of three or more stages is "stage2 to stage8".
std::vector<std::string> short_names(const Table& table, const Predicate& belongs) {
  const auto extends_run = [&](const Row& row) {
    return belongs(row) && row.server.starts_with("stage");
  };
  std::vector<std::string> names;
  for (auto row = table.rows.begin(); row != table.rows.end(); ++row) {
    if (!belongs(*row)) continue;
    names.push_back(row->server);
    if (const auto end = std::find_if_not(row, table.rows.end(), extends_run); end - row >= 3) {
      row = end - 1;
      names.back() += " to " + row->server;
    }
  }
  return names;
}

/// "a, b and c"
std::string listed(const std::vector<std::string>& names) {
  if (names.size() < 2) return names.empty() ? "" : names[0];
  return fmt::format("{} and {}", fmt::join(names.begin(), names.end() - 1, ", "), names.back());
}

/// For example "stage1 and floor", "all but stage2" or "all of them".
std::string names_of(const Table& table, const Predicate& belongs) {
  const std::vector<std::string> names = short_names(table, belongs);
  const std::vector<std::string> others = short_names(table, std::not_fn(belongs));
  if (std::ranges::count_if(table.rows, belongs) <= 2) return listed(names);
  if (others.empty()) return "all of them";
  return names.size() > 2 * others.size() ? "all but " + listed(others) : listed(names);
}

/// The rows of a table that have something in common. Nothing is concluded from a disturbed one.
class Group {
 public:
  Group(const Table& table, const Predicate& has_it) {
    const auto belongs = [&](const Row& row) {
      return row.failure.empty() && !row.disturbed() && has_it(row);
    };
    names_ = names_of(table, belongs);
    for (const Row& row : table.rows) {
      if (belongs(row)) rows_.push_back(&row);
    }
  }

  /// "With a, b and c, WHAT. ", or nothing if there are no such rows.
  std::string say(const std::string& what) const {
    return rows_.empty() ? "" : fmt::format("With {}, {}. ", names_, what);
  }

  /// "1.98x to 2.03x", or one value if they all read the same.
  std::string range(const std::string& key, Unit unit) const {
    if (rows_.empty()) return "";
    const auto [least, most] =
        std::ranges::minmax(rows_, {}, [&](const Row* row) { return (*row)[key]; });
    const std::string from = show((*least)[key], unit);
    const std::string to = show((*most)[key], unit);
    return from == to ? from : from + " to " + to;
  }

 private:
  std::string names_;
  std::vector<const Row*> rows_;
};

Group measured(const Table& table, const std::string& key) {
  return {table, [&](const Row& row) { return !starves(row) && !std::isnan(row[key]); }};
}

/// How the rates of the `chosen` rows stand to the floor's.
std::string explain_rates(const Table& table, const Predicate& chosen) {
  const Group starving(table, starves);
  std::string text = starving.say(starving.range("starved", Unit::count) + " clients get no reply");
  const auto add = [&](Standing standing, const std::string& what) {
    const Group group(table, [&](const Row& row) {
      return row.server != "floor" && chosen(row) && row.standing() == standing;
    });
    text += group.say(what + ": " + group.range(to_floor("throughput"), Unit::ratio));
  };
  add(Standing::faster, "the rate is above the floor's");
  add(Standing::level, "the rate is level with the floor's");
  add(Standing::slower, "the rate is below the floor's");
  add(Standing::cannot_tell, "these runs cannot tell whether the rate is level with the floor's");
  return text;
}

std::string explain_disturbance(const Table& table) {
  const std::string names = names_of(table, &Row::disturbed);
  if (names.empty()) return "";
  return fmt::format("The machine was busy with other work, so nothing is concluded about {}. ",
                     std::ranges::all_of(table.rows, &Row::disturbed) ? "these figures" : names);
}

}  // namespace

std::string explain_two_heavy(const Table& table) {
  const Group slowed(table, walls::takes_turns);
  const Group parallel(
      table, [](const Row& row) { return row.figure("slowdown") && !walls::takes_turns(row); });
  return Group(table, starves).say("the second client gets nothing while the first stays") +
         slowed.say("both are served, but a reply takes " + slowed.range("slowdown", Unit::ratio) +
                    " as long: they take turns on one thread, which adds no CPU") +
         parallel.say("a reply takes " + parallel.range("slowdown", Unit::ratio) +
                      " as long: the two are computed side by side");
}

std::string explain_idle(const Table& table) {
  const Group spinning(table, walls::spins);
  const Group asleep(table, [](const Row& row) { return row.figure("cpu") && !walls::spins(row); });
  return spinning.say("doing nothing burns " + spinning.range("cpu", Unit::share) + " of a core") +
         asleep.say("waiting costs under 1%: the server sleeps in the kernel until there is work");
}

std::string explain_throughput(const Table& table) {
  return explain_rates(table, [](const Row& /*any*/) { return true; });
}

std::string explain_single(const Table& table) {
  const Group awake(table, [](const Row& row) { return row["busy"] >= 0.9; });
  return explain_throughput(table) +
         awake.say("the server hardly sleeps between requests, so it need not be woken");
}

std::string explain_pipelined(const Table& table) {
  const Group unbatched(table, walls::writes_each_reply);
  return explain_rates(table, std::not_fn(walls::writes_each_reply)) +
         unbatched.say("the rate is only " + unbatched.range(to_floor("throughput"), Unit::ratio) +
                       ": a stage writes each reply separately, for clarity");
}

std::string explain_holding(const Machine& machine, const Table& table) {
  const int all = machine.most_connections;
  const Group one(table, [](const Row& row) { return row["served"] == 1; });
  const Group some(table, [=](const Row& row) { return row["served"] > 1 && row["served"] < all; });
  const Group every(table, [=](const Row& row) { return row["served"] == all; });
  const Group slowed(table, walls::slowed_by_idle_clients);
  const std::string cost = ", at " + every.range("memory", Unit::bytes) + " each";
  return one.say("one client is served and the rest starve") +
         some.say(some.range("served", Unit::count) + " are served and the rest starve") +
         every.say("every client is served" + (all > fewest_for_memory ? cost : "")) +
         slowed.say("the idle ones slow the active one: a request takes " +
                    slowed.range("round_trip", Unit::seconds));
}

std::string explain_mixed(const Machine& machine, const Table& table) {
  const Group behind(table, std::bind_front(walls::waits_behind_heavy, machine));
  const Group ahead(table, [&](const Row& row) {
    return row.figure("p99") && !walls::waits_behind_heavy(machine, row);
  });
  return Group(table, [](const Row& row) { return std::isnan(row["p99"]); })
             .say("the light client gets no reply") +
         behind.say("the light client waits behind heavy work: p99 is " +
                    behind.range("p99", Unit::seconds)) +
         ahead.say("the light client overtakes heavy work: p99 is " +
                   ahead.range("p99", Unit::seconds));
}

std::string explain_short(const Table& table) {
  const Group answered = measured(table, "p99");
  return Group(table, starves).say("the short job waits for as long as the long ones last") +
         answered.say("the short job overtakes them: p99 is " +
                      answered.range("p99", Unit::seconds));
}

std::string explain_fixed_rates(const Table& table) {
  const Group served = measured(table, to_floor("cpu_at_1000"));
  return Group(table, starves).say("clients get no reply") +
         served.say(
             fmt::format("a request costs {} the floor's CPU at 1,000 a second, and {} at 20,000",
                         served.range(to_floor("cpu_at_1000"), Unit::ratio),
                         served.range(to_floor("cpu_at_20000"), Unit::ratio)));
}

std::string explain_bursts(const Table& table) {
  const Group served = measured(table, "mean_of_10000");
  return Group(table, starves).say("clients get no reply") +
         served.say("10,000 clients wait " + served.range("mean_of_10000", Unit::seconds) +
                    " on average");
}

std::string explain(const Table& table) {
  std::string text = table.scenario.finding(table) + explain_disturbance(table);
  for (const Row& row : table.rows) {
    if (!row.failure.empty()) text += fmt::format("\nFAILED {}: {}", row.server, row.failure);
  }
  return text.substr(0, text.find_last_not_of(" \n") + 1);
}

}  // namespace bench
