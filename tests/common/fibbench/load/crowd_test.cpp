// The load generator, against real stages and against servers that misbehave.

#include <fibbench/load/crowd.hpp>

#include <csignal>
#include <fstream>
#include <thread>

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "fixtures.hpp"

using namespace std::chrono_literals;
using bench::Crowd;
using bench::Tally;
using fibloop::os::Socket;
using testing::HasSubstr;

namespace {

/// The error with which a crowd refuses a server that answers its request for 10 with `reply`.
std::string complaint_about(const std::string& reply) {
  const ScriptedServer server([&](Socket& client) {
    client.read();
    std::ignore = client.write(reply);
    if (!reply.ends_with('\n')) client.shutdown_write();
  });
  try {
    Crowd crowd(server.address());
    crowd.join({.n = 10}, 30s);
    crowd.run(1ns, 30s);
  } catch (const std::runtime_error& error) {
    return error.what();
  }
  return "";
}

}  // namespace

TEST(Crowd, EveryClientOfAConcurrentServerIsAnswered) {
  const auto server = start_stage("stage5_async_socket");
  Crowd crowd(server.address());
  EXPECT_EQ(crowd.join({.connections = 200, .n = 12, .depth = 8}, 30s).replies, 200U);
  const Tally tally = crowd.run(20ms, 30s).front();
  EXPECT_GE(tally.replies, 200U * 8);
  EXPECT_EQ(tally.starved, 0);
  EXPECT_EQ(tally.unanswered, 0U);
}

TEST(Crowd, StarvedClientsAreCountedAndTheirWaitIsInThePercentiles) {
  const auto server = start_stage("stage1_blocking");
  Crowd crowd(server.address());
  crowd.join({}, 30s);
  crowd.join({.connections = 5}, 10ms);
  const auto tallies = crowd.run(100ms, 30s);
  EXPECT_EQ(tallies[0].starved, 0);
  EXPECT_EQ(tallies[1].starved, 5);
  EXPECT_EQ(tallies[1].unanswered, 5U);
  EXPECT_GT(tallies[1].latency.percentile(100), 50ms);
}

TEST(Crowd, AServerThatIsSlowToGiveItsFirstReplyIsWaitedFor) {
  const auto server = start_stage("stage1_blocking");
  server.signal(SIGSTOP);
  const std::jthread waker([&] {
    std::this_thread::sleep_for(100ms);
    server.signal(SIGCONT);
  });
  Crowd crowd(server.address(), 1h);
  EXPECT_EQ(crowd.join({.connections = 2}, 1ms).replies, 1U);
}

TEST(Crowd, VisitorsLeaveSoThatEvenABlockingServerGetsThroughThem) {
  const auto server = start_stage("stage1_blocking");
  const Tally tally = Crowd(server.address()).visit(1500, 30s);
  EXPECT_EQ(tally.replies, 1500U);
  EXPECT_EQ(tally.starved, 0);
}

TEST(Crowd, AFixedRateKeepsSendingToAStalledServerAndCountsFromThePlannedTime) {
  const ScriptedServer server([](Socket& client) {
    std::string requests;
    while (requests.size() < 200) requests += client.read();
    std::ignore = client.write(requests);
  });
  Crowd crowd(server.address());
  crowd.join({.rate = 1000}, 30s);
  const Tally tally = crowd.run(99.5ms, 30s).front();
  EXPECT_EQ(tally.replies, 100U);
  EXPECT_GT(tally.latency.mean(), 49ms);
}

TEST(Crowd, ClientsThatALowRateNeverReachesAreNotStarved) {
  const auto server = start_stage("stage5_async_socket");
  Crowd crowd(server.address());
  crowd.join({.connections = 10, .rate = 1}, 30s);
  const Tally tally = crowd.run(10ms, 30s).front();
  EXPECT_EQ(tally.replies, 1U);
  EXPECT_EQ(tally.starved, 0);
}

TEST(Crowd, APipelineLargerThanTheSocketBuffersIsSentInFull) {
  const ScriptedServer server([](Socket& client) {
    std::string requests;
    while (requests.size() < 8'000'000) requests += client.read();
    for (std::string_view rest = requests; !rest.empty();) rest.remove_prefix(client.write(rest));
  });
  Crowd crowd(server.address());
  crowd.join({.depth = 4'000'000}, 30s);
  EXPECT_EQ(crowd.run(1ns, 100s).front().replies, 4'000'000U);
}

TEST(Crowd, RefusesToHaveOverTwentyMillionRequestsAwaitAReply) {
  const auto server = start_stage("stage5_async_socket");
  Crowd crowd(server.address());
  crowd.join({.connections = 201, .depth = 100'000}, 30s);
  EXPECT_THAT([&] { crowd.run(1s, 30s); },
              testing::ThrowsMessage<std::runtime_error>(HasSubstr("ask for less load")));
}

TEST(Crowd, AServerThatFallsSilentIsGivenUpOn) {
  const ScriptedServer server([](Socket&) {});
  Crowd crowd(server.address());
  crowd.join({.depth = 3}, 30s);
  const Tally tally = crowd.run(10ms, 10ms).front();
  EXPECT_EQ(tally.starved, 1);
  EXPECT_EQ(tally.unanswered, 3U);
}

TEST(Crowd, OnlyTheRightReplyIsAccepted) {
  EXPECT_EQ(complaint_about("55\n"), "");
  EXPECT_THAT(complaint_about("56\n"), HasSubstr(R"(expected "55\n", received "56\n")"));
  EXPECT_THAT(complaint_about("555\n"), HasSubstr("wrong reply"));
  EXPECT_THAT(complaint_about("55\n55\n"), HasSubstr("nobody asked for"));
  EXPECT_THAT(complaint_about("5"), HasSubstr("closed a connection"));
}

TEST(Crowd, LeavesNoPortInTimeWait) {
  const auto server = start_stage("stage5_async_socket");
  Crowd(server.address()).visit(200, 30s);
  const std::string time_wait = fmt::format(":{:04X} 06 ", server.address().port());
  std::ifstream sockets("/proc/net/tcp");
  ASSERT_TRUE(sockets);
  int count = 0;
  for (std::string line; std::getline(sockets, line);) {
    if (line.find(time_wait) != std::string::npos) ++count;
  }
  EXPECT_LT(count, 100);  // An earlier owner of the port may have left some.
}
