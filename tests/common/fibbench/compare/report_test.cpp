// What a report says about given samples.

#include <sstream>

#include <gmock/gmock.h>

#include <fibbench/compare/findings.hpp>
#include <fibbench/compare/targets.hpp>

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

TEST(Report, AServerThatStarvesClientsIsNeverCalledTheFastest) {
  const Row unfair{"a", {{{"throughput", 900}, {"cpu_per_request", 1}, {"starved", 255}}}};
  const Row fair{"b", {{{"throughput", 100}, {"cpu_per_request", 1}, {"starved", 0}}}};
  EXPECT_THAT(explain(table_of("many", {unfair, fair})), Not(HasSubstr("900")));
}

TEST(Report, NoWinnerIsNamedWhileTheRangesOverlap) {
  const auto finding = [](const std::vector<double>& first, const std::vector<double>& second) {
    return explain(
        table_of("many", {row_of("a", "throughput", first), row_of("b", "throughput", second)}));
  };
  EXPECT_THAT(finding({90, 100, 106}, {105, 120, 130}),
              HasSubstr("no winner: a and b are too close"));
  EXPECT_THAT(finding({90, 100, 104}, {105, 120, 130}), HasSubstr("The fastest is b"));
  EXPECT_THAT(finding({100}, {110}), HasSubstr("no winner"));
  EXPECT_THAT(finding({100}, {150}), HasSubstr("The fastest is b"));

  const Row cheap{"a", {{{"cpu_at_1000", 1}, {"cpu_at_20000", 1}}}};
  const Row close{"b", {{{"cpu_at_1000", 1}, {"cpu_at_20000", 1.1}}}};
  const Row dear{"c", {{{"cpu_at_1000", 1}, {"cpu_at_20000", 2}}}};
  EXPECT_THAT(explain(table_of("rates", {cheap, close})), Not(HasSubstr("cheapest")));
  EXPECT_THAT(explain(table_of("rates", {cheap, dear})), HasSubstr("a is cheapest"));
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

TEST(Report, ATargetIsTheMedianOfTheRatiosWithinEachRepeat) {
  const auto verdicts =
      bench::judge({table_of("many", {row_of("floor", "throughput", {100, 200, 400}),
                                      row_of("stage5-epoll", "throughput", {90, 100, 360}),
                                      row_of("capstone", "throughput", {94, 400, 376})})});
  ASSERT_EQ(verdicts.size(), 2U);
  EXPECT_DOUBLE_EQ(verdicts[0].measured.median, 0.9);
  EXPECT_TRUE(verdicts[0].met());
  EXPECT_DOUBLE_EQ(verdicts[1].measured.median, 0.94);
  EXPECT_FALSE(verdicts[1].met());
}

TEST(Report, ATargetIsNotMetAgainstAReferenceThatTheClientHeldBack) {
  const Row floor{"floor", {{{"throughput", 100}, {"busy", 0.8}}}};
  const auto verdicts =
      bench::judge({table_of("throng", {floor, row_of("capstone", "throughput", {110})})});
  ASSERT_EQ(verdicts.size(), 1U);
  EXPECT_FALSE(verdicts[0].met());
  EXPECT_EQ(verdicts[0].outcome(), "client-limited");
}

TEST(Report, ThePageNamesEachWallAtAGlance) {
  const auto table = [](const std::string& scenario, bench::Sample walled, bench::Sample free) {
    return table_of(scenario, {{"stage2", {std::move(walled)}}, {"capstone", {std::move(free)}}});
  };
  const double all = machine.most_connections;
  const bench::Report report{
      .machine = machine,
      .servers = {{"stage2"}, {"capstone"}},
      .tables = {table("heavy", {{"slowdown", 2}}, {{"slowdown", 1}}),
                 table("idle", {{"cpu", 1}}, {{"cpu", 0}}),
                 table("pipelined", {{"throughput", 1}, {"cpu_per_request", 9}},
                       {{"throughput", 9}, {"cpu_per_request", 1}}),
                 table("holding", {{"served", all - 81}}, {{"served", all}}),
                 table("mixed", {{"p99", 9}}, {{"p99", 1e-6}})}};
  const std::string page = to_html(report);
  const std::size_t walled = page.find("<tr><th>stage2");
  const std::size_t free = page.find("<tr><th>capstone");
  EXPECT_THAT(
      page.substr(walled, free - walled),
      testing::ContainsRegex("takes turns.*spins.*a write a reply.*81 starved.*behind heavy"));
  EXPECT_THAT(page.substr(free, page.find("</table>") - free), Not(HasSubstr("bad")));
}

TEST(Report, WhatAFailedServerPrintedStaysTextInEveryScenario) {
  bench::Report report{.machine = machine, .repeats = 1};
  for (const auto& scenario : bench::all_scenarios(machine)) {
    report.tables.push_back({scenario, {{.server = "floor", .failure = "<script>\xff&"}}});
  }
  EXPECT_THAT(to_html(report), HasSubstr("FAILED floor: &lt;script>"));
  EXPECT_THAT(to_html(report), Not(HasSubstr("<script")));
  EXPECT_THAT(to_json(report), HasSubstr("<script>"));
}
