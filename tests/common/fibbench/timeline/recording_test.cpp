// How entries become a recording: from a growing trace, and from strace's log.

#include <fibbench/timeline/recording.hpp>

#include <fmt/format.h>
#include <gmock/gmock.h>

#include <fibbench/timeline/system_calls.hpp>
#include <fibbench/timeline/trace_reader.hpp>

namespace recording_test {
namespace {

using namespace bench::timeline;
using testing::ElementsAre;
using enum Entry::Phase;

std::vector<std::string> story(Recording& recording) {
  std::vector<std::string> texts;
  for (const Entry& entry : recording.publish()) {
    if (entry.phase == begins || entry.phase == instant) texts.push_back(entry.text);
  }
  return texts;
}

TEST(Recording, ASocketIsNamedAfterTheClientThatHasItNow) {
  Recording recording;
  for (const char* text : {"task 1 accepts a connection as socket 6", "task 1 reads from socket 6",
                           "task 1 accepts a connection as socket 6", "task 1 reads socket 60"}) {
    recording.add({instant, 1, 0, "note", text});
  }
  EXPECT_THAT(story(recording), ElementsAre("task 1 accepts a connection as socket 6 (client A)",
                                            "task 1 reads from socket 6 (client A)",
                                            "task 1 accepts a connection as socket 6 (client B)",
                                            "task 1 reads socket 60"));
}

TEST(Recording, AnHourOfSpinningIsOneSpanThatBeginsBeforeWhatClientsDidMeanwhile) {
  Recording recording;
  recording.add({begins, 1, 5, "ready", "task 1 yields"});
  recording.add_cue({instant, recording.add_client(), 100, "client", "client A connects"});
  for (int second = 1; second <= 3600; ++second) {
    recording.add({instant, 0, second * 1e6, "spins", "", "", 1000});
  }
  EXPECT_THAT(story(recording),
              ElementsAre("task 1 yields", "the scheduler finds nothing to do, 3600000 times",
                          "client A connects"));
}

TEST(Recording, EachWorkerServesTheClientWhoseJobItTook) {
  Recording recording;
  for (const int task : {2, 3}) {
    recording.add(
        {instant, 1, 0, "note", fmt::format("task 1 accepts a connection as socket {}", task)});
    recording.add({instant, task, 0, "note", fmt::format("task {0} reads from socket {0}", task)});
    recording.add(
        {instant, task, 0, "note", fmt::format("task {} hands sum(9) to a worker", task)});
  }
  std::vector<std::string> clients;
  for (const auto& [category, text] : {std::pair{"working", "worker 1 runs sum(9)"},
                                       {"waiting", "worker 1 waits for a job"},
                                       {"working", "worker 1 runs sum(9)"}}) {
    recording.add({begins, 9, 0, category, text});
    clients.push_back(recording.publish().back().client);
  }
  EXPECT_THAT(clients, ElementsAre("A", "", "B"));
}

TEST(Recording, WhatIsKeptOfTheOldIsWhereEachLaneWas) {
  Recording recording;
  recording.add({names_lane, 1, 0, "", "watcher 1"});
  recording.add({begins, 1, 1, "waiting", "watcher 1 waits"});
  recording.add({begins, 2, 2, "running", "task 2 runs"});
  recording.add({ends, 2, 3});
  recording.add({instant, 3, 4, "note", "task 3 counts"});
  recording.keep_last(1);
  EXPECT_EQ(recording.publish().front().text, "watcher 1");
  EXPECT_THAT(story(recording), ElementsAre("watcher 1 waits", "task 3 counts"));
}

TEST(Recording, AGrowingTraceGivesEachEventOnceThoughItsEndIsOverwritten) {
  const std::string first = R"({"fibloop_trace_version":1,"traceEvents":[)"
                            "\n"
                            R"({"ph":"i","tid":1,"ts":1,"name":"one"})";
  const std::string second = first + ",\n" + R"({"ph":"i","tid":1,"ts":2,"name":"two"})";
  Recording recording;
  std::size_t done = 0;
  for (const std::string& file : {first + "\n]}\n", second.substr(0, second.size() - 9),
                                  second + "\n]}\n", second + "\n]}\n"}) {
    done += follow_trace(std::string_view(file).substr(done), recording);
  }
  EXPECT_THAT(story(recording), ElementsAre("one", "two"));
}

class SystemCallLog : public testing::Test {
 protected:
  SystemCallLog() {
    recording.view = View::threads;
    calls.begin(0);
  }

  Recording recording;
  SystemCalls calls{recording};
};

TEST_F(SystemCallLog, ACallShowsAsBlockedBeforeItReturnsAndMayBeCutInTwo) {
  const std::string accept =
      "7 0.001 accept4(3<socket:[1]>, NULL, NULL, 0) = 4<socket:[2]> <0.0001>\n";
  const std::string read = "7 0.002 read(4<socket:[2]>, ";
  EXPECT_EQ(calls.follow(accept + read, 50'000), accept.size());
  EXPECT_EQ(story(recording).back(), "thread 1 blocks in read on socket 4 (client A)");
  calls.follow(read + " <unfinished ...>\n8 0.06 futex(0x1, FUTEX_WAKE, 1) = 0 <0.00001>\n" +
                   "7 0.061 <... read resumed>\"\"..., 99) = 3 <0.059>\n",
               61'000);
  EXPECT_THAT(story(recording),
              ElementsAre("thread 1 runs", "thread 1 accepts a connection as socket 4 (client A)",
                          "thread 1 blocks in read on socket 4 (client A)", "thread 1 runs",
                          "thread 1 reads 3 bytes from socket 4 (client A)"));
}

TEST_F(SystemCallLog, ASlowCallOnANonBlockingSocketIsNoBlocking) {
  calls.follow(
      "7 0.001 accept4(3<socket:[1]>, NULL, NULL, SOCK_NONBLOCK) = 4<socket:[2]> <0.0001>\n"
      "7 0.002 read(4<socket:[2]>, \"\"..., 99) = 3 <0.05>\n",
      60'000);
  EXPECT_THAT(story(recording), testing::Each(testing::Not(testing::HasSubstr("blocks"))));
  EXPECT_EQ(story(recording).size(), 3);
}

TEST_F(SystemCallLog, AThreadThatOnlyStirsGetsNoLaneAndOneThatComputesDoes) {
  calls.follow(
      "8 0.001 nanosleep({tv_sec=0, tv_nsec=1}, NULL) = 0 <0.05>\n"
      "8 0.052 nanosleep({tv_sec=0, tv_nsec=1}, NULL <unfinished ...>\n"
      "9 0.053 futex(0x1, FUTEX_WAIT, 0, NULL) = 0 <0.001>\n"
      "9 0.2 futex(0x1, FUTEX_WAIT, 0, NULL",
      300'000);
  EXPECT_THAT(story(recording), ElementsAre("thread 1 runs", "thread 1 is idle"));
}

}  // namespace
}  // namespace recording_test
