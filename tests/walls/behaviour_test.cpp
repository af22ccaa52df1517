// The walls that a client can see. Each test holds a server to its row in support/servers.hpp:
// it must have the wall if it has the trait, and must not otherwise.

#include <gtest/gtest.h>

#include <support/observe.hpp>
#include <support/servers.hpp>

namespace {

using namespace support;
using bench::Connection;
using bench::Server;

class Wall : public ServerTest {
 protected:
  /// Checks that `client`, who has asked for fibonacci(10), is kept waiting or else is answered.
  static void expect_starved(bool starved, Connection& client) {
    if (starved) {
      EXPECT_EQ(client.read_line(a_while), std::nullopt);
      EXPECT_FALSE(client.ended());
    } else {
      EXPECT_EQ(client.read_line(patience), "55");
    }
  }
};
INSTANTIATE_TEST_SUITE_P(All, Wall, servers(), testing::PrintToStringParamName());

TEST_P(Wall, OnlyABlockingServerMakesASecondClientWaitUntilTheFirstLeaves) {
  const Server server(launch());
  std::vector<Connection> clients = crowd(server, 2);
  ASSERT_EQ(clients[0].read_line(patience), "55");
  expect_starved(GetParam().has(one_client), clients[1]);

  clients[0].half_close();
  if (GetParam().has(one_client)) expect_starved(false, clients[1]);
}

TEST_P(Wall, OnlyARoundRobinServerBurnsCpuWhileIdle) {
  const Server server(launch());
  Connection client(server.address());
  ASSERT_EQ(ask(client, "10"), "55");
  if (GetParam().has(spins)) {
    EXPECT_TRUE(keeps_busy(server));
  } else {
    EXPECT_TRUE(falls_asleep(server));
    EXPECT_FALSE(keeps_busy(server, a_while));
  }
}

class ConcurrentWall : public Wall {};
INSTANTIATE_TEST_SUITE_P(Concurrent, ConcurrentWall, servers_without(one_client),
                         testing::PrintToStringParamName());

TEST_P(ConcurrentWall, OnlySelectStopsAtDescriptor1024) {
  if (largest_crowd() < beyond_select) GTEST_SKIP() << "the descriptor limit is too low";
  const Server server(launch());
  std::vector<Connection> clients = crowd(server, beyond_select);
  expect_starved(false, clients[1000]);
  expect_starved(GetParam().has(selects), clients[1024]);
}

TEST_P(ConcurrentWall, OneSlowFibonacciDelaysEveryoneUnlessItIsOffloaded) {
  const Server server(launch({"--max-n", "93"}));
  Connection light(server.address());
  ASSERT_EQ(ask(light, "10"), "55");
  Connection heavy(server.address());
  ASSERT_EQ(ask(heavy, "10\n93"), "55");
  ASSERT_TRUE(keeps_busy(server));

  light.send("10\n");
  expect_starved(!GetParam().has(offloads), light);
}

class TimerWall : public Wall {};
INSTANTIATE_TEST_SUITE_P(Timers, TimerWall, servers(has_timers), testing::PrintToStringParamName());

TEST_P(TimerWall, OnlyWithoutPromisesDoTheDelaysOfABatchAddUp) {
  const Server server(launch({"--delay-ms", "50"}));
  Connection client(server.address());
  // One after another, these delays would take 50 s, which is beyond our patience.
  const auto start = bench::Clock::now();
  client.send(repeated("10\n", 1000));
  const int awaited = GetParam().has(overlaps) ? 1000 : 4;
  for (int reply = 0; reply < awaited; ++reply) ASSERT_EQ(client.read_line(patience), "55");
  const auto took = bench::Clock::now() - start;
  EXPECT_TRUE(GetParam().has(overlaps) ? took < patience : took >= std::chrono::milliseconds(200));
}

TEST_P(TimerWall, OnlyWithoutAStreamDoesEachReplyCostAWrite) {
  const Server server(launch({"--narrate"}));
  ASSERT_EQ(replies_to(server, repeated("10\n", 100)).size(), 100);
  EXPECT_EQ(occurrences(server.errors(), " writes "), GetParam().has(gathers) ? 1 : 100);
}

}  // namespace
