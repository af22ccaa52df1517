// The trace hook, the folding of repeats, and trace files.

#include <sys/resource.h>

#include <csignal>
#include <thread>

#include <gmock/gmock.h>
#include <nlohmann/json.hpp>

#include <fibloop/trace/fold.hpp>
#include <fibloop/trace/trace_file.hpp>
#include <support/files.hpp>

namespace trace_test {
namespace {

using namespace fibloop::trace;
using fibloop::os::Direction;
using testing::ElementsAre;

class Trace : public testing::Test {
 protected:
  ~Trace() override { set_hook({}); }

  Hook narrator() {
    return [this](const Event& event) { story.push_back(describe(event)); };
  }

  void record(std::size_t size_cap = TraceFile::default_size_cap) {
    set_hook([file = std::make_shared<TraceFile>(path, size_cap)](const Event& event) {
      file->record(event);
    });
  }

  nlohmann::json events() const {
    return nlohmann::json::parse(support::read_file(path)).at("traceEvents");
  }

  /// The phase and category of each event in a lane.
  std::vector<std::string> lane(TaskId task) const {
    std::vector<std::string> entries;
    for (const auto& event : events()) {
      if (event.at("tid").get<TaskId>() != task) continue;
      entries.push_back(event.value("ph", "") + " " + event.value("cat", "-"));
    }
    return entries;
  }

  static void spin(TaskId task, int turns) {
    while (turns-- > 0) {
      runs(task);
      yields(task);
    }
  }

  std::vector<std::string> story;
  support::TemporaryFolder folder;
  std::string path = folder / "trace.json";
};

TEST_F(Trace, EventsReadAsSentencesAndNotesBelongToWhoeverRuns) {
  set_hook(narrator());
  spawned(3, "client");
  runs(3);
  note("computes fibonacci({})", 30);
  waits(3, Direction::read, 5);
  note("rests");
  polls(1);
  wakes(3);
  ends(3);
  EXPECT_THAT(story, ElementsAre("task 3 is spawned (client)", "task 3 runs",
                                 "task 3 computes fibonacci(30)", "task 3 waits to read socket 5",
                                 "the scheduler rests", "the scheduler polls 1 socket",
                                 "task 3 is ready", "task 3 ends"));
}

TEST_F(Trace, AHookHearsOnlyItsOwnThreadAndOnlyUntilItIsRemoved) {
  set_hook(narrator());
  std::thread([] { runs(1); }).join();
  runs(2);
  set_hook({});
  runs(3);
  EXPECT_THAT(story, ElementsAre("task 2 runs"));
}

TEST_F(Trace, FruitlessTurnsFoldIntoOneEventBeforeTheNextFruitfulTurn) {
  set_hook(Fold(narrator(), std::chrono::hours(1)));
  spin(1, 1001);
  runs(1);
  note("reads");
  EXPECT_THAT(story, ElementsAre("task 1 runs", "task 1 yields",
                                 "the scheduler finds nothing to do, 1000 times", "task 1 runs",
                                 "task 1 reads"));
}

TEST_F(Trace, RepeatedPollsFoldToo) {
  set_hook(Fold(narrator(), std::chrono::hours(1)));
  for (int round = 0; round < 4; ++round) polls(2);
  wakes(1);
  EXPECT_THAT(story, ElementsAre("the scheduler polls 2 sockets",
                                 "the scheduler finds nothing to do, 3 times", "task 1 is ready"));
}

TEST_F(Trace, PollsFoldWhenTheTaskThatTheyWakeOnlyWaitsAgain) {
  set_hook(Fold(narrator(), std::chrono::hours(1)));
  for (int round = 0; round < 100; ++round) {
    polls(1);
    wakes(1);
    runs(1);
    if (round < 99) waits(1, Direction::read, 4);
  }
  note("accepts");
  EXPECT_THAT(story, ElementsAre("the scheduler polls 1 socket", "task 1 is ready", "task 1 runs",
                                 "task 1 waits to read socket 4", "the scheduler polls 1 socket",
                                 "the scheduler finds nothing to do, 98 times", "task 1 is ready",
                                 "task 1 runs", "task 1 accepts"));
}

TEST_F(Trace, ASpinThatNeverEndsIsReportedEachInterval) {
  set_hook(Fold(narrator(), std::chrono::seconds(0)));
  spin(1, 2);
  EXPECT_EQ(story.back(), "the scheduler finds nothing to do, 1 time");
}

TEST_F(Trace, AFileGivesEachTaskALaneOfSpans) {
  record();
  spawned(1);
  runs(1);
  blocks("read", 5);
  note("reads");
  waits(1, Direction::write, 5);
  polls(1);
  ends(1);
  EXPECT_THAT(lane(1), ElementsAre("M -", "B ready", "E -", "B running", "E -", "B blocked", "E -",
                                   "B running", "i note", "E -", "B waiting", "E -", "i ends"));
  EXPECT_THAT(lane(scheduler), ElementsAre("M -", "B polling", "E -"));
}

TEST_F(Trace, AFileIsWholeJsonFromTheStartAndKeepsAnyText) {
  support::write_file(path, std::string(10'000, 'x'));
  record();
  EXPECT_EQ(events().size(), 1);
  note("{}", "says \"é\\\n\x01\"");
  EXPECT_EQ(events().back().value("name", ""), "the scheduler says \"é\\\n\x01\"");
}

TEST_F(Trace, APauseIsPlacedWhereTheTaskMarkedItBeneathThoseThatDelegated) {
  std::vector<Event> told;
  set_hook([&](const Event& event) { told.push_back(event); });
  runs(1);
  delegates();
  pauses();
  delegation_ends();
  yields(1);
  runs(1);
  yields(1);
  ASSERT_EQ(told.size(), 4);
  EXPECT_THAT(told[0].calls, testing::IsEmpty());
  ASSERT_EQ(told[1].calls.size(), 2);
  EXPECT_NE(told[1].calls[0], told[1].calls[1]);
  EXPECT_EQ(told[3].calls.size(), 1);
}

TEST_F(Trace, AFileStopsAtItsCapAndSaysSo) {
  record(4096);
  spin(1, 1000);
  EXPECT_THAT(std::filesystem::file_size(path),
              testing::AllOf(testing::Gt(3500U), testing::Le(4096U)));
  EXPECT_EQ(events().back().value("cat", ""), "full");
}

TEST_F(Trace, AFileStaysWholeWhenTheDiskRefusesMore) {
  record();
  const auto fill = [] {
    const rlimit limit{2000, 2000};
    ::setrlimit(RLIMIT_FSIZE, &limit);
    spin(1, 1000);
    ::_exit(0);
  };
  EXPECT_EXIT(fill(), testing::ExitedWithCode(0), "");
  EXPECT_GT(events().size(), 10);
}

}  // namespace
}  // namespace trace_test
