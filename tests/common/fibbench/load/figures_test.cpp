// The histogram, the units, the expected replies, and what the benchmark programs share.

#include <gtest/gtest.h>

#include <fibbench/load/histogram.hpp>
#include <fibbench/load/question.hpp>
#include <fibbench/load/text_table.hpp>
#include <fibbench/load/turns.hpp>
#include <fibbench/load/verdict.hpp>

using namespace std::chrono_literals;
using bench::show;
using bench::Unit;

TEST(Histogram, PercentilesAreWithinOnePercentAtEveryScale) {
  for (const std::chrono::nanoseconds step : {1ns, 997ns, 1'000'003ns, 3'600'000'000ns}) {
    bench::Histogram histogram;
    for (int index = 1; index <= 1000; ++index) histogram.add(step * index);
    for (const int percent : {1, 50, 99, 100}) {
      EXPECT_NEAR(histogram.percentile(percent) / (step * percent * 10), 1, 0.01) << percent;
    }
    EXPECT_NEAR(histogram.mean() / step, 500.5, 1e-6);
  }
}

TEST(Histogram, OneSlowSampleInAHundredShowsOnlyAboveP99) {
  bench::Histogram histogram;
  for (int index = 0; index < 99; ++index) histogram.add(100ns);
  histogram.add(1s);
  EXPECT_LT(histogram.percentile(99), 1us);
  EXPECT_GT(histogram.percentile(99.1), 990ms);
}

TEST(Units, FiguresHaveThreeDigitsAndRoundIntoTheNextUnit) {
  EXPECT_EQ(show(1'234'567, Unit::count), "1,234,567");
  EXPECT_EQ(show(182'449, Unit::rate), "182,000/s");
  EXPECT_EQ(show(0.03521, Unit::seconds), "35.2 ms");
  EXPECT_EQ(show(0.0009999, Unit::seconds), "1.00 ms");
  EXPECT_EQ(show(9.999e-6, Unit::seconds), "10.0 µs");
  EXPECT_EQ(show(4721, Unit::bytes), "4.61 KiB");
  EXPECT_EQ(show(0.004, Unit::share), "0.4%");
  EXPECT_EQ(show(0, Unit::ratio), "0.00x");
}

TEST(Question, KnowsTheReplyAtBothEndsOfTheRange) {
  EXPECT_EQ(bench::Question(0).reply, "0\n");
  EXPECT_EQ(bench::Question(93).reply, "12200160415121876738\n");
}

TEST(Turns, ContendersAlternateAndEachKeepsItsOwnResults) {
  int turn = 0;
  const auto results = bench::take_turns(std::vector{100, 200}, 3,
                                         [&](int contender) { return contender + turn++; });
  EXPECT_EQ(results, (std::vector<std::vector<int>>{{100, 102, 104}, {201, 203, 205}}));
}

TEST(Figure, ARatioIsTakenWithinEachRound) {
  EXPECT_EQ(show(bench::ratio_of({1, 8, 30}, {1, 2, 10}), Unit::ratio), "3.00x ±50%");
}

TEST(Verdict, ItSaysWhetherTheMedianReachesTheTargetUnlessThereIsDoubt) {
  using bench::Figure;
  const std::string text = bench::verdicts_text({
      {"rate", Figure({2}), bench::at_least(2)},
      {"close", Figure({0.9, 0.9, 1.1}), bench::at_least(1)},
      {"wait", Figure({2e-6}), bench::at_most(1e-6), Unit::seconds},
      {"noisy", Figure({2}), bench::at_least(1), Unit::ratio, "disturbed"},
  });
  EXPECT_EQ(text, R"(
Targets

  rate     2.00x        ≥ 2.00x    met
  close    0.90x  ±11%  ≥ 1.00x    MISSED, within spread
  wait   2.00 µs        ≤ 1.00 µs  MISSED
  noisy    2.00x        ≥ 1.00x    disturbed
)");
}
