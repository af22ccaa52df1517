// The server contract: narration, traces, and the signals that end a server.

#include <csignal>

#include <gmock/gmock.h>
#include <nlohmann/json.hpp>

#include <support/files.hpp>
#include <support/observe.hpp>
#include <support/servers.hpp>

namespace {

using namespace support;
using namespace testing;
using bench::Connection;
using bench::Server;

class Traced : public ServerTest {
 protected:
  /// Ends the server with `signal`, and returns the names of its trace's events, one a line.
  std::string events_after(int signal, const Server& server) const {
    server.signal(signal);
    EXPECT_EQ(server.wait(patience), 0);
    const auto trace = nlohmann::json::parse(read_file(trace_file));
    EXPECT_EQ(trace.at("fibloop_trace_version").get<int>(), 1);
    std::string names;
    for (const auto& event : trace.at("traceEvents")) names += event.value("name", "") + '\n';
    return names;
  }

  void expect_to_end_in_mid_computation(int signal) const {
    const Server server(launch({"--max-n", "93", "--trace", trace_file}));
    Connection client(server.address());
    ASSERT_EQ(ask(client, "10\n93"), "55");
    ASSERT_TRUE(keeps_busy(server));
    EXPECT_THAT(events_after(signal, server), HasSubstr("fibonacci(93)"));
  }

  TemporaryFolder folder;
  std::string trace_file = folder / "trace.json";
};
INSTANTIATE_TEST_SUITE_P(All, Traced, servers(), PrintToStringParamName());

TEST_P(Traced, SigintInMidComputationEndsItAndLeavesATraceThatParses) {
  expect_to_end_in_mid_computation(SIGINT);
}

TEST_P(Traced, NarrationAndTraceBothTellARequestsStoryInOrder) {
  const Server server(launch({"--narrate", "--trace", trace_file}));
  ASSERT_THAT(replies_to(server, "10\n"), ElementsAre("55"));
  const auto story = ContainsRegex(
      "accepts a connection as socket [0-9]+\n.*reads 3 bytes from socket [0-9]+\n"
      ".*computes fibonacci\\(10\\)\n.*writes 3 bytes to socket [0-9]+\n");
  EXPECT_THAT(events_after(SIGINT, server), story);
  EXPECT_THAT(server.errors(), story);
}

class TracedStage : public Traced {};
INSTANTIATE_TEST_SUITE_P(Stages, TracedStage, servers_without(drains), PrintToStringParamName());

TEST_P(TracedStage, SigtermInMidComputationEndsItAndLeavesATraceThatParses) {
  expect_to_end_in_mid_computation(SIGTERM);
}

TEST_P(TracedStage, NarrationSaysHowASilentClientIsAwaited) {
  const Server server(launch({"--narrate"}));
  const Connection silent(server.address());
  const char* sentence = "task 2 waits to read socket";
  if (GetParam().has(one_client)) sentence = "task 1 blocks in read on socket";
  if (GetParam().has(spins)) sentence = "task 2 yields";
  EXPECT_TRUE(logs(server, sentence)) << server.errors();
}

class TracedSpinner : public Traced {};
INSTANTIATE_TEST_SUITE_P(Spinning, TracedSpinner, servers(spins), PrintToStringParamName());

TEST_P(TracedSpinner, FruitlessTurnsFoldIntoCountedEvents) {
  const Server server(launch({"--narrate", "--trace", trace_file}));
  Connection client(server.address());
  ASSERT_EQ(ask(client, "10"), "55");
  ASSERT_TRUE(keeps_busy(server));
  ASSERT_EQ(ask(client, "10"), "55");
  for (const std::string& story : {events_after(SIGINT, server), server.errors()}) {
    EXPECT_THAT(story, ContainsRegex("finds nothing to do, [0-9]{3,} times"));
    EXPECT_LT(occurrences(story, "\n"), 100);
  }
}

}  // namespace
