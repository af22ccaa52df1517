// The benchmarks' harness, on rows whose rates are given.

#include <bench/harness.hpp>

#include <gmock/gmock.h>

namespace {

using testing::ContainsRegex;
using testing::HasSubstr;

class Harness : public testing::Test {
 protected:
  int run(std::vector<std::string> words) {
    std::vector<char*> arguments(words.size());
    std::ranges::transform(words, arguments.begin(), [](std::string& word) { return word.data(); });
    testing::internal::CaptureStdout();
    testing::internal::CaptureStderr();
    const int code = bench::run_benchmarks(arguments, rows);
    said = testing::internal::GetCapturedStdout() + testing::internal::GetCapturedStderr();
    return code;
  }

  /// The machine slows down by a third after the sixth run, which is in the middle of a pair.
  bench::Measure at(double rate) {
    return [this, rate](bench::Seconds /*length*/) { return ++runs <= 6 ? rate : rate * 2 / 3; };
  }

  int runs = 0;
  std::string said;
  std::vector<bench::Benchmark> rows{
      {"Broken", []() -> bench::Match { throw std::runtime_error("no server"); }},
      {"Redis: GET", [this] { return bench::Match{at(84), {{"theirs", at(100), 0.95}}}; }}};
};

TEST_F(Harness, ARatioComesFromPairsOfRunsAndOnlyChosenRowsAreSetUp) {
  EXPECT_EQ(run({"redis"}), 0);
  EXPECT_THAT(said, ContainsRegex("theirs .* 0.84x +slower +.≥ 0.95x: MISSED"));
  EXPECT_EQ(runs, 19);
}

TEST_F(Harness, ARowThatFailsIsReportedAndTheOthersGoOn) {
  EXPECT_EQ(run({"0.5", "2"}), 1);
  EXPECT_THAT(said, ContainsRegex("FAILED: no server.*theirs .* cannot tell"));
  EXPECT_EQ(runs, 5);
}

TEST_F(Harness, BadArgumentsAreRefusedBeforeAnythingIsMeasured) {
  for (const std::vector<std::string>& words :
       {std::vector<std::string>{"0"}, {"nan"}, {"1", "2.5"}}) {
    EXPECT_EQ(run(words), 2);
    EXPECT_THAT(said, HasSubstr("give seconds a run"));
  }
  EXPECT_EQ(run({"redis", "mongo"}), 2);
  EXPECT_THAT(said, ContainsRegex("no row has \"mongo\".*Redis: GET"));
  EXPECT_EQ(runs, 0);
}

}  // namespace
