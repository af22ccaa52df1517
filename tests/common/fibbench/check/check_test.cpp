// `fibbench check` as a user runs it. tests/common/workshop runs it on every stage, and on wrong
// answers to the exercises for its other diagnoses.

#include <sched.h>
#include <sys/stat.h>

#include <chrono>
#include <csignal>
#include <string>
#include <thread>
#include <vector>

#include <gmock/gmock.h>

#include <fibbench/driver/process.hpp>

namespace {

using namespace std::chrono_literals;
using fibloop::os::Address;
using fibloop::os::Socket;
using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;
using Words = std::vector<std::string>;

struct Report {
  int code;
  std::string text;
};

Report check(const Words& options, const Words& server = {}, bench::Launch launch = {}) {
  launch.command = {FIBLOOP_BIN_DIR "/fibbench", "check"};
  launch.command.insert(launch.command.end(), options.begin(), options.end());
  if (!server.empty()) launch.command.emplace_back("--");
  launch.command.insert(launch.command.end(), server.begin(), server.end());
  const bench::Process process(launch);
  const int code = process.wait(100s).value_or(-1);
  return {code, process.output() + process.errors()};
}

Words stage(int number) {
  const Words names{"1_blocking",     "2_generators", "3_select_scheduler", "4_fibers",
                    "5_async_socket", "6_timers",     "7_promises",         "8_streams"};
  return {FIBLOOP_BIN_DIR "/stage" + names.at(number - 1), "--port", "0"};
}

Words python_server(const std::string& fault = "none", const std::string& port = "0") {
  return {"python3", FIBLOOP_SOURCE_DIR "/tests/common/fibbench/check/fixtures/server.py", port,
          fault};
}

std::string port_of(const Address& address) { return std::to_string(address.port()); }

std::string free_port() { return port_of(bench::free_address()); }

TEST(Check, ShowsAStagesWallsAsExpectedEvenOnOneSharedCore) {
  const Report report = check({"--stage", "2"}, stage(2), {.cores = {::sched_getcpu()}});
  EXPECT_EQ(report.code, 0);
  EXPECT_THAT(report.text, ContainsRegex("wall  idle-cpu.*wall  heavy-neighbour.*"
                                         "All as expected: 12 passed, 2 at an expected wall"));
}

TEST(Check, AServerInAnotherLanguageWithNoWallPassesEveryProbe) {
  const Report report = check({}, python_server());
  EXPECT_EQ(report.code, 0);
  EXPECT_THAT(report.text, HasSubstr("All as expected: 12 passed"));
}

TEST(Check, WithoutAStageAWallIsAFailureThatIsExplained) {
  const Report report = check({"--only", "second-client"}, stage(1));
  EXPECT_EQ(report.code, 1);
  EXPECT_THAT(report.text, ContainsRegex("FAIL  second-client.*what I did.*what happened.*"
                                         "likely cause.*read +docs/workshop/"));
}

TEST(Check, AServerThatHasRemovedAWallIsToldSoAndMayHitALaterOne) {
  const Report report =
      check({"--stage", "1", "--only", "second-client", "--only", "idle-cpu"}, stage(2));
  EXPECT_EQ(report.code, 0);
  EXPECT_THAT(report.text, ContainsRegex("ahead second-client.*--stage 2.*wall  idle-cpu"));
}

TEST(Check, EachOfTheLaterStagesAsksForWhatTheOneBeforeLacks) {
  EXPECT_THAT(check({"--stage", "7", "--only", "overlap"}, stage(6)).text,
              HasSubstr("FAIL  overlap           a batch's delays add up"));
  EXPECT_THAT(check({"--stage", "8", "--only", "few-writes"}, stage(7)).text,
              HasSubstr("FAIL  few-writes        each reply costs a system call"));
  EXPECT_THAT(check({"--stage", "9", "--only", "graceful-stop"}, stage(8)).text,
              HasSubstr("FAIL  graceful-stop     SIGTERM loses requests"));
  EXPECT_THAT(check({"--stage", "6", "--only", "delay"}, stage(5)).text,
              HasSubstr("adds --delay-ms 250 to the command"));
}

Words own_server(const std::string& fault = "none") {
  const std::string script =
      FIBLOOP_SOURCE_DIR "/tests/common/fibbench/check/fixtures/own_server.py";
  return {"python3", script, "--fault", fault, "--port", "0"};
}

TEST(Check, AServerThatFollowsThePageOfStepsPassesTheLastStage) {
  const Report report = check({"--stage", "10"}, own_server());
  EXPECT_THAT(report.text, HasSubstr("0 at an expected wall")) << report.text;
  EXPECT_EQ(report.code, 0) << report.text;
}

struct BrokenRule {
  std::string fault;
  std::string probe;
  std::string title;

  friend void PrintTo(const BrokenRule& rule, std::ostream* out) { *out << rule.fault; }
};

using PageOfSteps = testing::TestWithParam<BrokenRule>;
INSTANTIATE_TEST_SUITE_P(
    Check, PageOfSteps,
    testing::ValuesIn(std::vector<BrokenRule>{
        {"keeps-long-lines", "limits", "a limit of the protocol is not kept"},
        {"short-backlog", "backlog", "the backlog is too short"},
        {"spins-at-the-limit", "no-descriptors", "the loop spins while no descriptor is free"},
        {"keeps-the-soft-limit", "many-connections", "the server stops at about a thousand"},
        {"idle-in-a-delay", "busy-not-idle", "a client is closed while the server owes it"},
        {"ignores-hang-up", "leaver", "the loop spins on a connection that has ended"},
        {"finds-by-descriptor", "leaver", "a client gets the reply of one that has gone"},
        {"nagle", "prompt-writes", "the kernel holds small replies back"},
        {"finishing-order", "job-order", "replies overtake each other"},
        {"late-workers", "one-request", "a child process keeps a socket open"},
        {"drops-running-jobs", "stop-in-mid-job", "SIGTERM loses a request that a worker has"},
        {"drops-the-backlog", "stop-in-mid-job", "SIGTERM loses the clients in the backlog"},
        {"answers-half-a-line", "stop-in-mid-job", "half a line is answered"},
        {"closes-too-soon", "stop-late-reader", "SIGTERM loses replies that the kernel"},
        {"endless-grace", "grace", "the grace period has no end"},
        {"hides-the-loss", "grace", "the exit code hides a lost request"},
        {"computes-on", "abandoned-job", "a computation goes on for a client that has gone"},
        {"no-deadline", "deadline", "a request does not end at its deadline"},
        {"only-stops-waiting", "deadline", "a computation goes on after its deadline"},
        {"just-exits", "clean-return", "the server does not come to its own end"}}));

TEST_P(PageOfSteps, EachRuleHasAProbeThatNamesIt) {
  const auto& [fault, probe, title] = GetParam();
  EXPECT_THAT(check({"--stage", "10", "--only", probe}, own_server(fault)).text,
              ContainsRegex("FAIL  " + probe + " +" + title));
}

TEST(Check, TakingTheOptionsIsNotEnough) {
  EXPECT_THAT(check({"--only", "idle-timeout", "--only", "delay"}, python_server()).text,
              ContainsRegex("a silent client is never closed.*does not wait for its delay"));
}

TEST(Check, NamesASigtermThatNobodyHandles) {
  EXPECT_THAT(check({"--only", "graceful-stop"}, python_server("delays")).text,
              HasSubstr("SIGTERM kills the server"));
}

TEST(Check, NamesWhatALoopSpinsOn) {
  EXPECT_THAT(check({"--only", "idle-cpu"}, python_server("unread-eventfd")).text,
              HasSubstr("an eventfd is never read"));
  EXPECT_THAT(check({"--only", "delay"}, python_server("spins-on-input")).text,
              HasSubstr("spins on input that it does not read"));
  EXPECT_THAT(check({"--only", "graceful-stop"}, python_server("spins-on-sigterm")).text,
              HasSubstr("the loop spins after SIGTERM"));
}

TEST(Check, NoticesAServerThatReadsWithoutBound) {
  EXPECT_THAT(check({"--only", "bounded-memory"}, python_server("hoards")).text,
              HasSubstr("replies pile up without bound"));
}

TEST(Check, TheLaterStagesNeedACommand) {
  const Report report = check({"--stage", "6", "--port", free_port()});
  EXPECT_EQ(report.code, 2);
  EXPECT_THAT(report.text, HasSubstr("give -- COMMAND"));
}

TEST(Check, StopsAtTheFirstFailureIfAsked) {
  EXPECT_THAT(check({"--fail-fast"}, python_server("garbage-is-one")).text,
              HasSubstr("3 passed, 0 at an expected wall, 8 skipped, 1 failed"));
}

TEST(Check, LooksAtTheServerAndNotAtTheScriptThatStartedIt) {
  const Report report = check({"--stage", "1", "--only", "second-client"},
                              {"sh", "-c", stage(1)[0] + " --port 0; true"});
  EXPECT_THAT(report.text, HasSubstr("wall  second-client"));
}

TEST(Check, CtrlCEndsTheServerThatAScriptStarted) {
  const std::string port = free_port();
  const Address address = Address::parse(port);
  const std::string fibbench = FIBLOOP_BIN_DIR "/fibbench";
  const bench::Process checker({.command = {fibbench, "check", "--port", port, "--", "sh", "-c",
                                            stage(5)[0] + " --port " + port + "; true"}});
  checker.wait_for_line("ok", 60s);
  checker.signal(SIGKILL);  // Like Ctrl-C, it gives the checker no chance to tidy up.
  const auto deadline = bench::Clock::now() + 30s;
  while (bench::accepts_connections(address)) {
    ASSERT_LT(bench::Clock::now(), deadline);
    std::this_thread::sleep_for(10ms);
  }
}

TEST(Check, TakesLocalhostForAnAddress) {
  EXPECT_EQ(check({"--only", "batch"}, python_server("says-localhost")).code, 0);
}

TEST(Check, NamesAFirstLineThatWasNotFlushed) {
  EXPECT_THAT(check({}, python_server("no-flush")).text, HasSubstr("it must flush it too"));
}

TEST(Check, KeepsOnlyTheStartAndTheEndOfALongOutput) {
  const bench::Process chatty(
      {.command = {"sh", "-c",
                   "echo first; head -c 40000000 /dev/zero; echo; echo last; sleep 60"}});
  chatty.wait_for_line("last", 60s);
  const std::string output = chatty.output();
  EXPECT_LT(output.size(), 9'000'000U);
  EXPECT_TRUE(output.starts_with("first\n"));

  struct stat file{};
  const auto deadline = bench::Clock::now() + 30s;
  do {
    ASSERT_LT(bench::Clock::now(), deadline) << "the memory was not given back";
    std::this_thread::sleep_for(10ms);
    ASSERT_EQ(::stat(("/proc/" + std::to_string(chatty.id()) + "/fd/1").c_str(), &file), 0);
  } while (file.st_blocks * 512 > 14'000'000);
}

TEST(Check, FindsTheProcessBehindAPort) {
  const bench::Server server({.command = stage(2)});
  const Report report = check({"--port", port_of(server.address()), "--only", "idle-cpu"});
  EXPECT_EQ(report.code, 1);
  EXPECT_THAT(report.text, HasSubstr("the loop polls instead of sleeping"));
}

TEST(Check, SaysWhatItSkipsWhenItCannotTellWhichProcessServes) {
  const bench::Server server({.command = stage(5)});
  const std::string port = port_of(server.address());
  const Socket namesake = Socket::listen(Address::parse("127.0.0.2:" + port), 1);
  const Report report = check({"--port", port, "--only", "idle-cpu", "--only", "second-client"});
  EXPECT_EQ(report.code, 0);
  EXPECT_THAT(report.text, ContainsRegex("ok +second-client.*skip +idle-cpu +I cannot find"));
}

TEST(Check, StartsAServerThatAnnouncesNothing) {
  const std::string port = free_port();
  const Report report = check({"--port", port, "--only", "batch"}, python_server("none", port));
  EXPECT_EQ(report.code, 0) << report.text;
}

TEST(Check, DoesNotMistakeAnotherProgramOnThePortForTheOneToStart) {
  const bench::Server other({.command = stage(5)});
  const Report report = check({"--port", port_of(other.address())}, python_server());
  EXPECT_EQ(report.code, 1);
  EXPECT_THAT(report.text, HasSubstr("another program listens"));
}

TEST(Check, AServerThatAcceptsOnlyOnceFailsTheFirstProbe) {
  EXPECT_THAT(check({}, python_server("accepts-once")).text,
              HasSubstr("FAIL  one-request       no reply came"));
}

TEST(Check, NamesSigpipeInAServerThatGathersItsReplies) {
  EXPECT_THAT(check({"--only", "reset"}, python_server("sigpipe")).text,
              HasSubstr("SIGPIPE killed the server"));
}

TEST(Check, QuotesTheBadLineThatGotAnAnswer) {
  EXPECT_THAT(check({"--only", "bad-input"}, python_server("garbage-is-one")).text,
              ContainsRegex(R"(I sent "hello.*I expected "error: \.\.\." and got "1")"));
}

TEST(Check, GivesUpOnALineThatNeverEnds) {
  const Report report = check({}, python_server("babbles"));
  EXPECT_EQ(report.code, 1);
  EXPECT_THAT(report.text, HasSubstr("no newline"));
}

TEST(Check, GivesUpOnAFrozenServerAfterTheFirstProbe) {
  const bench::Server server({.command = stage(5)});
  server.signal(SIGSTOP);
  const Report report = check({"--port", port_of(server.address())});
  EXPECT_EQ(report.code, 1);
  EXPECT_THAT(report.text, HasSubstr("11 skipped, 1 failed"));
}

TEST(Check, SkipsManyConnectionsWhenItMayNotOpenThatMany) {
  const Report report = check({"--only", "many-connections"}, stage(5), {.descriptor_limit = 256});
  EXPECT_THAT(report.text, ContainsRegex("skip +many-connections.*ulimit"));
}

TEST(Check, SaysWhyThereIsNoServerToProbe) {
  EXPECT_THAT(check({}).text, HasSubstr("needs --port PORT or -- COMMAND"));
  EXPECT_THAT(check({"--port", free_port()}).text, HasSubstr("nothing listens on"));
  const Report report = check({}, {"/no/such/server"});
  EXPECT_EQ(report.code, 1);
  EXPECT_THAT(report.text, HasSubstr("No such file"));
  EXPECT_THAT(report.text, Not(HasSubstr("FAIL")));
}

}  // namespace
