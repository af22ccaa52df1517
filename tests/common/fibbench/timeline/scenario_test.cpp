// Each stage's idea is among the events of its default page.

#include <fibbench/timeline/scenario.hpp>

#include <fmt/ranges.h>
#include <gmock/gmock.h>

#include <fibbench/timeline/recorder.hpp>

namespace scenario_test {
namespace {

using namespace bench::timeline;
using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

Target target(const std::string& program) { return {.command = {FIBLOOP_BIN_DIR "/" + program}}; }

/// A line for each step. That of a task or a worker starts with its client, as in "A: task 2 runs".
std::string story_of(int stage, const std::string& program) {
  Recording recording = record_scenario(target(program), stage);
  EXPECT_THAT(recording.notices, testing::IsEmpty());
  std::string story;
  for (const Entry& entry : recording.publish()) {
    if (entry.phase != Entry::Phase::begins && entry.phase != Entry::Phase::instant) continue;
    if (entry.lane > 0 && !entry.client.empty()) story += entry.client + ": ";
    story += entry.text + '\n';
  }
  return story;
}

/// Matches a story that has these parts of lines, in this order.
testing::Matcher<std::string> tells(const std::vector<std::string>& parts) {
  return ContainsRegex(fmt::format("{}", fmt::join(parts, ".*")));
}

TEST(Scenario, Stage6WaitsOutTheDelaysOfABatchOneAfterAnother) {
  const std::string sets = "A: task 2 sets a timer of 30 ms\nA: task 2 waits 30 ms";
  const std::string fires = "the scheduler fires a timer of 30 ms";
  const std::string story = story_of(6, "stage6_timers");
  EXPECT_THAT(story, tells({"client A sends 3 requests", sets, fires, "A: task 2 writes", sets,
                            fires, "A: task 2 writes", sets, fires, "client A has all 3 replies"}));
  EXPECT_THAT(story, Not(HasSubstr("promise")));
}

TEST(Scenario, Stage7StartsAllTheDelaysOfABatchAndWaitsForOnePromise) {
  const std::string story = story_of(7, "stage7_promises");
  EXPECT_THAT(story, tells({"(A: task 2 sets a timer of 30 ms\n){3}A: task 2 waits for a promise",
                            "fires a timer of 30 ms\nthe scheduler resolves a promise",
                            "A: task 2 writes 3 bytes", "A: task 2 writes 3 bytes",
                            "A: task 2 writes 4 bytes"}));
  EXPECT_THAT(story, Not(HasSubstr("nothing to do")));
}

TEST(Scenario, Stage8SendsTheRepliesOfABatchInOneWrite) {
  EXPECT_THAT(story_of(8, "stage8_streams"),
              tells({R"(fibonacci\(10\))", R"(fibonacci\(11\))", R"(fibonacci\(12\))",
                     R"(the scheduler writes 10 bytes to socket [0-9]+ \(client A\))"}));
}

TEST(Scenario, Stage9AnswersBWhileAWorkerComputesForAAndCannotStopOne) {
  const std::string works = "A: worker [0-9]+ runs fibonacci";
  const std::string rests = "worker [0-9]+ waits for a job";
  const std::string story = story_of(9, "stage9_workers");
  EXPECT_THAT(story, tells({"A: task 2 hands fibonacci", works, "B: task 3 reads", rests,
                            "client A gets", works, "client A crashes", rests}));
  EXPECT_THAT(story, Not(HasSubstr("gives up")));
}

TEST(Scenario, Stage10sCancellationTravelsToTheWorkerAndBackToTheTask) {
  EXPECT_THAT(story_of(10, "stage10_cancellation"),
              tells({"A: worker 1 runs fibonacci", "client A crashes", "asks some work to stop",
                     "A: worker 1 sees its stop token", "the scheduler rejects a promise",
                     "A: task 3 has been cancelled", "A: task 3 ends"}));
}

// The server's start takes a while, and a clock that began after it would put every client early.
TEST(Scenario, AClientsStepsAreOnTheClockOfTheTrace) {
  using Microseconds = std::chrono::duration<double, std::micro>;
  const auto now = [] { return Microseconds(bench::Clock::now().time_since_epoch()).count(); };
  Recorder recorder(target("stage5_async_socket"));
  const double before = now();
  recorder.cue(Entry::Phase::instant, -1, "client", "client A connects");
  const double cue = recorder.recording().publish().back().microseconds;
  bench::Connection client(recorder.server().address());
  client.send("1\n");
  ASSERT_EQ(client.read_line(), "1");
  const double between = now() - before;

  recorder.catch_up();
  const std::span<const Entry> entries = recorder.recording().publish();
  const auto accepts = std::ranges::find(entries, "note", &Entry::category);
  ASSERT_NE(accepts, entries.end());
  EXPECT_THAT(accepts->microseconds - cue, testing::AllOf(testing::Gt(0), testing::Lt(between)));
}

}  // namespace
}  // namespace scenario_test
