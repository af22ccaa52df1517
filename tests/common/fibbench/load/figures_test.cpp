// The histogram, the units, the expected replies, and what the benchmark programs share.

#include <numeric>

#include <gtest/gtest.h>

#include <fibbench/load/histogram.hpp>
#include <fibbench/load/question.hpp>
#include <fibbench/load/text_layout.hpp>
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
  EXPECT_EQ(show(0, Unit::ratio), "0.000x");
  EXPECT_EQ(show(0.0634, Unit::ratio), "0.063x");
}

TEST(Question, KnowsTheReplyAtBothEndsOfTheRange) {
  EXPECT_EQ(bench::Question(0).reply, "0\n");
  EXPECT_EQ(bench::Question(93).reply, "12200160415121876738\n");
}

TEST(Figure, ARatioIsTakenWithinEachRound) {
  EXPECT_EQ(show(bench::ratio_of({1, 8, 30}, {1, 2, 10}), Unit::ratio), "3.00x ±50%");
}

TEST(Figure, ItsIntervalLeavesOutAsManyValuesAsNinetyPercentConfidenceAllows) {
  for (const auto& [count, left_out] :
       {std::pair{1, 0}, {7, 0}, {8, 1}, {10, 1}, {11, 2}, {100, 41}}) {
    std::vector<double> values(count);
    std::iota(values.rbegin(), values.rend(), 0);
    EXPECT_EQ(bench::Figure(values).low, left_out) << count;
    EXPECT_EQ(bench::Figure(values).high, count - 1 - left_out) << count;
  }
}

TEST(Figure, LevelMeansWithinFivePercentAndNotMerelyUncertain) {
  const auto standing = [](const std::vector<double>& ratios) {
    return show(standing_of(bench::Figure(ratios)));
  };
  EXPECT_EQ(standing({0.96, 0.98, 1, 1.02, 1.04}), "level");
  EXPECT_EQ(standing({0.6, 0.65, 0.84, 0.84, 0.9}), "slower");
  EXPECT_EQ(standing({1.1, 1.1, 1.2, 2, 3}), "faster");
  EXPECT_EQ(standing({0.6, 0.65, 0.65, 0.84, 1.1}), "cannot tell");
  EXPECT_EQ(standing({0.7, 1, 1, 1, 1.3}), "cannot tell");
  EXPECT_EQ(standing({0.94, 0.94, 0.94, 0.94, 0.94}), "cannot tell");
  EXPECT_EQ(standing({1, 1, 1}), "cannot tell");
}

TEST(Verdict, ItSaysWhetherTheRunsReachTheTargetUnlessThereIsDoubt) {
  const auto steady = [](double value) { return bench::Figure(std::vector(5, value)); };
  EXPECT_EQ(
      bench::verdicts_text({{"rate", steady(2), bench::at_least(2)},
                            {"size", steady(2), bench::at_most(2)},
                            {"close", bench::Figure({0.9, 0.9, 0.9, 0.9, 1.1}), bench::at_least(1)},
                            {"once", bench::Figure({2}), bench::at_least(1)},
                            {"wait", steady(2e-6), bench::at_most(1e-6), Unit::seconds},
                            {"noisy", steady(2), bench::at_least(1), Unit::ratio, "disturbed"}}),
      "\nTargets\n\n"
      "  rate     2.00x        ≥ 2.00x    met\n"
      "  size     2.00x        ≤ 2.00x    met\n"
      "  close    0.90x  ±11%  ≥ 1.00x    cannot tell\n"
      "  once     2.00x        ≥ 1.00x    too few runs\n"
      "  wait   2.00 µs        ≤ 1.00 µs  MISSED\n"
      "  noisy    2.00x        ≥ 1.00x    disturbed\n");
}
