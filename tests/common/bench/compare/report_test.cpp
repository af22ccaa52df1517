// What a report says about given samples.

#include <gmock/gmock.h>

#include <bench/compare/findings.hpp>
#include <bench/compare/targets.hpp>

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

TEST(Report, WhatAFailedServerPrintedStaysTextInEveryScenario) {
  bench::Report report{.machine = machine, .repeats = 1};
  for (const auto& scenario : bench::all_scenarios(machine)) {
    report.tables.push_back({scenario, {{.server = "floor", .failure = "<script>\xff&"}}});
  }
  EXPECT_THAT(to_html(report), HasSubstr("FAILED floor: &lt;script>"));
  EXPECT_THAT(to_html(report), Not(HasSubstr("<script")));
  EXPECT_THAT(to_json(report), HasSubstr("<script>"));
}
