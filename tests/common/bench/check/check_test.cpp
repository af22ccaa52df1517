// `fibbench check` as a user runs it. tests/docs/workshop runs it on every stage, and on wrong
// answers to the exercises for its other diagnoses.

#include <sched.h>

#include <chrono>
#include <csignal>
#include <string>
#include <vector>

#include <gmock/gmock.h>

#include <bench/driver/process.hpp>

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
  const Words names{"1_blocking", "2_generators", "3_select_scheduler", "4_fibers",
                    "5_async_socket"};
  return {FIBLOOP_BIN_DIR "/stage" + names.at(number - 1), "--port", "0"};
}

Words python_server(const std::string& fault = "none", const std::string& port = "0") {
  return {"python3", FIBLOOP_SOURCE_DIR "/tests/common/bench/check/fixtures/server.py", port,
          fault};
}

std::string port_of(const Address& address) { return std::to_string(address.port()); }

std::string free_port() { return port_of(bench::free_address()); }

TEST(Check, ShowsAStagesWallsAsExpectedEvenOnOneSharedCore) {
  const Report report = check({"--stage", "2"}, stage(2), {.cores = {::sched_getcpu()}});
  EXPECT_EQ(report.code, 0);
  EXPECT_THAT(report.text, ContainsRegex("wall  idle-cpu.*wall  heavy-neighbour.*"
                                         "All as expected: 10 passed, 2 at an expected wall"));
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

TEST(Check, AServerWithoutTheStagesWallDoesNotPassAsThatStage) {
  const Report report = check({"--stage", "2", "--only", "idle-cpu"}, stage(3));
  EXPECT_EQ(report.code, 1);
  EXPECT_THAT(report.text, HasSubstr("this stage's wall is missing"));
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
              HasSubstr("FAIL  one-request       a ready socket does not wake its task"));
}

TEST(Check, NamesSigpipe) {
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
