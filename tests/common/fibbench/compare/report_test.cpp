// What a report says about given samples.

#include <random>
#include <set>
#include <sstream>

#include <gmock/gmock.h>

#include <fibbench/compare/findings.hpp>
#include <fibbench/compare/sampler.hpp>

using bench::Row;
using bench::Table;
using testing::HasSubstr;
using testing::Not;

namespace {

const bench::Machine machine{.cores = {0, 1},
                             .most_connections = 10'000,
                             .heavy_n = 36,
                             .heavy_time = bench::Seconds(0.035)};

Table table_of(const std::string& scenario, std::vector<Row> rows) {
  const auto all = bench::all_scenarios(machine);
  return {*std::ranges::find(all, scenario, &bench::Scenario::name), std::move(rows)};
}

Row row_of(const std::string& server, const std::string& key, const std::vector<double>& values) {
  Row row{server};
  for (const double value : values) row.samples.push_back({{key, value}});
  return row;
}

/// A row whose rate is `ratio` times the floor's in each of five runs.
Row steady_row(const std::string& server, double ratio, bench::Sample more = {}) {
  more.insert({{"throughput", 100 * ratio}, {"throughput_to_floor", ratio}});
  return {server, std::vector(5, more)};
}

/// A machine that switches between two speeds, 30% apart, on average after so many runs.
class FickleHost {
 public:
  FickleHost(int seed, int runs_between_switches)
      : random_(seed), switches_(1.0 / runs_between_switches) {}

  /// The scenario `many`, on servers with these true ratios to the floor.
  Table compare(const std::map<std::string, double>& servers) {
    Table table = table_of("many", {});
    for (const auto& [name, ratio] : servers) table.rows.push_back({name});
    for (int repeat = 0; repeat < 11; ++repeat) {
      for (Row& row : table.rows) {
        const bench::Sample of_floor = run(1);
        row.samples.push_back(beside_floor(table.scenario, run(servers.at(row.server)), of_floor));
      }
    }
    return table;
  }

 private:
  bench::Sample run(double ratio) {
    if (switches_(random_)) fast_ = !fast_;
    return {{"throughput", ratio * (fast_ ? 156'000 : 120'000) * noise_(random_)},
            {"interference", 0}};
  }

  std::mt19937 random_;
  std::bernoulli_distribution switches_;
  std::normal_distribution<> noise_{1, 0.01};
  bool fast_ = false;
};

}  // namespace

TEST(Report, AFigureIsTheMedianWithHalfTheRange) {
  EXPECT_EQ(bench::Figure({130, 90, 100}).median, 100);
  EXPECT_EQ(bench::Figure({130, 90, 100}).spread(), "±20%");
  EXPECT_EQ(bench::Figure({1, 4, 2, 9}).median, 3);
}

TEST(Report, AClientThatStarvedInOneRepeatIsShownAsStarved) {
  const Row row{"a",
                {{{"p99", 1}, {"starved", 0}}, {{"starved", 2}}, {{"p99", 1}, {"starved", 0}}}};
  EXPECT_EQ(row.cell({"p99", "", bench::Unit::seconds}), "starved");
  EXPECT_EQ(row.note(), "2 starved");
}

TEST(Report, AServerUnderNinetyPercentBusyIsMarked) {
  EXPECT_EQ(row_of("a", "busy", {0.89}).note(), "client-limited");
  EXPECT_EQ(row_of("a", "busy", {0.91}).note(), "");
}

TEST(Report, FindingsFollowTheFiguresAndNotTheNames) {
  const std::string text = explain(
      table_of("idle", {row_of("stage2", "cpu", {0.001}), row_of("stage3", "cpu", {0.97})}));
  EXPECT_THAT(text, HasSubstr("With stage3, doing nothing burns 97%"));
  EXPECT_THAT(text, HasSubstr("With stage2, waiting costs under 1%"));
}

TEST(Report, AServerThatStarvesClientsIsNotCompared) {
  EXPECT_EQ(explain(table_of("many", {steady_row("a", 9, {{"starved", 255}})})),
            "With a, 255 clients get no reply.");
}

TEST(Report, ALearnersCopyHitsItsStagesWall) {
  EXPECT_THAT(explain(table_of("pipelined", {steady_row("my-stage3", 0.06)})),
              HasSubstr("writes each reply separately"));
}

const std::map<std::string, double> true_ratios{
    {"borderline", 0.94}, {"epoll", 0.84}, {"same", 1}, {"spinner", 1.3}};

TEST(Report, VerdictsHoldOnAHostThatChangesSpeed) {
  double worst_by_raw_rates = 0;
  for (int seed = 0; seed < 200; ++seed) {
    const Table table = FickleHost(seed, 30).compare(true_ratios);
    for (const Row& row : table.rows) {
      const double truth = true_ratios.at(row.server);
      EXPECT_NEAR(row["throughput_to_floor"] / truth, 1, 0.03) << seed;
      const double by_raw_rates = row["throughput"] / (*table.row("same"))["throughput"];
      worst_by_raw_rates = std::max(worst_by_raw_rates, std::abs(by_raw_rates / truth - 1));
    }
  }
  EXPECT_GT(worst_by_raw_rates, 0.2) << "this host would not have fooled anyone";
  EXPECT_THAT(explain(FickleHost(1, 30).compare(true_ratios)),
              testing::ContainsRegex(
                  "With spinner, the rate is above.*With same, the rate is level.*"
                  "With epoll, the rate is below.*With borderline, these runs cannot tell"));
}

TEST(Report, AHostThatChangesSpeedAllTheTimeLeavesVerdictsOpenButNeverWrong) {
  std::map<std::string, std::set<std::string>> verdicts;
  for (int seed = 0; seed < 200; ++seed) {
    for (const Row& row : FickleHost(seed, 5).compare(true_ratios).rows) {
      verdicts[row.server].insert(show(row.standing().value()));
    }
  }
  using testing::UnorderedElementsAre;
  EXPECT_THAT(verdicts["epoll"], UnorderedElementsAre("slower", "cannot tell"));
  EXPECT_THAT(verdicts["same"], UnorderedElementsAre("level", "cannot tell"));
  EXPECT_THAT(verdicts["spinner"], UnorderedElementsAre("faster", "cannot tell"));
  EXPECT_FALSE(verdicts["borderline"].contains("level") &&
               verdicts["borderline"].contains("slower"));
}

TEST(Report, ASampleIsDisturbedIfTheFloorsRunBesideItWas) {
  const bench::Sample sample =
      beside_floor(table_of("many", {}).scenario, {{"throughput", 2}, {"interference", 0}},
                   {{"throughput", 1}, {"interference", 0.5}});
  EXPECT_EQ((Row{"a", std::vector(5, sample)}).standing(), bench::Standing::cannot_tell);
}

TEST(Report, ASentenceNamesARunOfStagesByItsEnds) {
  const std::vector<std::string> all{"stage1",        "stage2",       "stage3",   "stage4",
                                     "stage5-select", "stage5-epoll", "stage6",   "stage7",
                                     "stage8",        "stage9",       "capstone", "floor"};
  const auto names = [&](std::string_view chosen) {
    Table table = table_of("idle", {});
    for (std::size_t index = 0; index < all.size(); ++index) {
      table.rows.push_back(row_of(all[index], "cpu", {chosen.at(index) == 'x' ? 1.0 : 0.0}));
    }
    const std::string text = explain(table);
    const std::size_t start = std::string_view("With ").size();
    return text.substr(start, text.find(", doing nothing burns") - start);
  };
  EXPECT_EQ(names(".xxxxxxxx..x"), "stage2 to stage8 and floor");
  EXPECT_EQ(names(".xxxx......."), "stage2 to stage5-select");
  EXPECT_EQ(names(".....xxxxx.."), "stage5-epoll to stage9");
  EXPECT_EQ(names(".x......xx.."), "stage2, stage8 and stage9");
  EXPECT_EQ(names("x.xxxxxxxxxx"), "all but stage2");
  EXPECT_EQ(names("xxxxxxxxxxxx"), "all of them");
}

TEST(Report, NothingIsConcludedFromADisturbedServer) {
  const Row quiet{"capstone", {{{"throughput", 900}, {"interference", 0.02}}}};
  const Row disturbed{"floor", {{{"throughput", 100}, {"interference", 0.4}}}};
  bench::Report report{.machine = machine, .tables = {table_of("many", {quiet, disturbed})}};
  EXPECT_EQ(explain(report.tables[0]),
            "The machine was busy with other work, so nothing is concluded about floor.");
  EXPECT_EQ(bench::judge(report.tables).at(0).outcome(), "disturbed");
  for (const std::string& form : {closing_text(report), to_html(report)}) {
    EXPECT_THAT(form, HasSubstr("BUSY: other programs or the host took up to 40%"));
  }

  report.tables[0].rows.pop_back();
  EXPECT_THAT(closing_text(report) + to_html(report), Not(HasSubstr("BUSY")));
}

TEST(Interference, IsWhatOthersTookAndNotTheInterruptsOfOurOwnLoad) {
  // The columns are user, nice, system, idle, iowait, irq, softirq and steal, in hundredths.
  const auto taken_in_a_second = [](const std::string& columns, double ours) {
    const auto parse = [](const std::string& of_core_1) {
      std::istringstream file("cpu  9 9 9 9 9 9 9 9\ncpu0 9 9 9 9 9 9 9 9\ncpu1 " + of_core_1);
      return bench::CoreTimes::parse(file, {1});
    };
    return taken_by_others(parse("0 0 0 0 0 0 0 0"), parse(columns), bench::Seconds(1),
                           bench::Seconds(ours))
        .count();
  };
  // A quiet machine, whose kernel does or does not charge interrupts to our processes.
  EXPECT_NEAR(taken_in_a_second("10 0 50 10 0 0 30 0", 0.9), 0, 1e-9);
  EXPECT_NEAR(taken_in_a_second("10 0 48 10 0 2 30 0", 0.58), 0, 1e-9);
  // The same two beside another program.
  EXPECT_NEAR(taken_in_a_second("50 0 29 1 0 0 20 0", 0.54), 0.45, 1e-9);
  EXPECT_NEAR(taken_in_a_second("50 0 27 1 0 2 20 0", 0.32), 0.45, 1e-9);
  // A host that takes 30%, which the kernel does or does not charge to our processes.
  EXPECT_NEAR(taken_in_a_second("10 0 50 10 0 0 0 30", 0.9), 0.3, 1e-9);
  EXPECT_NEAR(taken_in_a_second("10 0 50 10 0 0 0 30", 0.6), 0.3, 1e-9);
  // A sandbox that counts nothing.
  EXPECT_EQ(taken_in_a_second("0 0 0 0 0 0 0 0", 0.5), 0);
}

TEST(Report, ATargetIsJudgedByRatiosToTheFloorAndNotByRates) {
  const auto verdicts = bench::judge(
      {table_of("single", {steady_row("floor", 1), steady_row("capstone", 2.2, {{"throughput", 1}}),
                           steady_row("libuv", 1.2)})});
  ASSERT_EQ(verdicts.size(), 2U);
  EXPECT_DOUBLE_EQ(verdicts[0].measured.median, 2.2);
  EXPECT_EQ(verdicts[0].outcome(), "met");
  EXPECT_DOUBLE_EQ(verdicts[1].measured.median, 2.2 / 1.2);
  EXPECT_EQ(verdicts[1].outcome(), "MISSED");
}

TEST(Report, ATargetIsNotMetAgainstAReferenceThatTheClientHeldBack) {
  const auto verdicts = bench::judge(
      {table_of("throng", {steady_row("floor", 1, {{"busy", 0.8}}), steady_row("capstone", 1.1)})});
  ASSERT_EQ(verdicts.size(), 1U);
  EXPECT_FALSE(verdicts[0].met());
  EXPECT_EQ(verdicts[0].outcome(), "client-limited");
}

TEST(Report, AtAGlanceShowsEveryWallInTheTerminalAndOnThePage) {
  const auto table = [](const std::string& scenario, bench::Sample walled, bench::Sample free) {
    return table_of(scenario, {{"stage2", {std::move(walled)}}, {"capstone", {std::move(free)}}});
  };
  const double all = machine.most_connections;
  const bench::Report report{
      .machine = machine,
      .servers = {{"stage2"}, {"capstone"}},
      .tables = {table("heavy", {{"slowdown", 2}}, {{"slowdown", 1}}),
                 table("idle", {{"cpu", 1}}, {{"cpu", 0}}),
                 table_of("pipelined", {steady_row("stage2", 0.07), steady_row("capstone", 1)}),
                 table("holding", {{"served", all - 81}, {"round_trip", 9}, {"round_trip_at_1", 1}},
                       {{"served", all}, {"round_trip", 1}, {"round_trip_at_1", 1}}),
                 table("mixed", {{"p99", 9}}, {{"p99", 1e-6}}),
                 table("short", {{"starved", 1}}, {{"p99", 1e-3}})}};
  const std::string page = to_html(report);
  const std::string glance = page.substr(
      page.find("At a glance"), page.find("<section id=\"heavy\"") - page.find("At a glance"));
  std::istringstream lines(glance + closing_text(report));
  std::string walled;
  for (std::string line; std::getline(lines, line);) {
    if (line.find("stage2") != std::string::npos) walled += line;
    if (line.find("capstone") == std::string::npos) continue;
    EXPECT_THAT(line, Not(testing::ContainsRegex("bad|!")));
  }
  EXPECT_THAT(walled,
              testing::ContainsRegex("takes turns.*spins.*the rest starve.*slowed by the idle.*"
                                     "behind heavy work.*behind long jobs.*a write a reply"));
  EXPECT_EQ(std::ranges::count(walled, '!'), 7);
}

TEST(Report, WhatAFailedServerPrintedStaysTextInEveryScenario) {
  bench::Report report{.machine = machine};
  for (const auto& scenario : bench::all_scenarios(machine)) {
    report.tables.push_back({scenario, {{.server = "floor", .failure = "<script>\xff&"}}});
  }
  EXPECT_THAT(to_html(report), HasSubstr("FAILED floor: &lt;script>"));
  EXPECT_THAT(to_html(report), Not(HasSubstr("<script")));
  EXPECT_THAT(to_json(report), HasSubstr("<script>"));
}

TEST(Report, TheChartKeepsARowForAFailedServerAndMarksADisturbedOne) {
  const Row disturbed{
      "a<b", {{{"round_trip_at_1", 2e-5}, {"round_trip", 3}, {"served", 7}, {"interference", 1}}}};
  const bench::Report report{
      .machine = machine,
      .tables = {table_of("holding", {disturbed, {.server = "broken", .failure = "crashed"}})}};
  const std::string chart = to_svg(report).value_or("");
  EXPECT_THAT(chart, testing::ContainsRegex(">a&lt;b\\*<.*>3.00 s<.*>broken<.*>failed<.*was busy"));
  EXPECT_THAT(chart, Not(testing::ContainsRegex("[\">M]-?nan")));
}
