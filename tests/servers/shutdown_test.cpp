// The server contract: what SIGTERM does to stage 9. The capstone has tests of its own.

#include <csignal>

#include <gmock/gmock.h>

#include <support/observe.hpp>
#include <support/servers.hpp>

namespace {

using namespace support;
using namespace testing;
using bench::Connection;
using bench::Server;

using Shutdown = ServerTest;
INSTANTIATE_TEST_SUITE_P(Stages, Shutdown,
                         ValuesIn(std::vector<ServerKind>{{"stage9", {"stage9_workers"}}}),
                         PrintToStringParamName());

TEST_P(Shutdown, WhatHasArrivedIsAnsweredAndTheServerEndsWithTheLastClient) {
  const Server server(launch({"--grace", "600", "--delay-ms", "20"}));
  Connection idle(server.address());
  Connection busy(server.address());
  ASSERT_EQ(ask(idle, "10"), "55");
  ASSERT_EQ(ask(busy, "10"), "55");

  // So that the signal, the requests and a new connection are all found by one poll.
  server.signal(SIGSTOP);
  ASSERT_TRUE(reaches_state(server, 'T'));
  busy.send("30\n" + repeated("10\n", 2000) + "3");
  Connection newcomer(server.address());
  newcomer.send("25\n");
  server.signal(SIGTERM);
  server.signal(SIGCONT);

  EXPECT_EQ(newcomer.read_line(patience), "75025");
  EXPECT_EQ(busy.read_line(patience), "832040");
  for (int reply = 0; reply < 2000; ++reply) ASSERT_EQ(busy.read_line(patience), "55");
  for (Connection* const client : {&idle, &busy, &newcomer}) {
    EXPECT_EQ(client->read_line(patience), std::nullopt);  // The "3" may be the start of "30".
    EXPECT_TRUE(client->ended());
  }
  EXPECT_EQ(server.wait(patience), 0);
  EXPECT_EQ(server.errors(), "");
}

TEST_P(Shutdown, WithNoClientItEndsAtOnce) {
  const Server server(launch({"--grace", "600"}));
  server.signal(SIGTERM);
  EXPECT_EQ(server.wait(patience), 0);
}

TEST_P(Shutdown, NewConnectionsAreRefusedWhileAJobRuns) {
  const Server server(launch({"--grace", "600", "--max-n", "93"}));
  Connection idle(server.address());
  Connection heavy(server.address());
  ASSERT_EQ(ask(heavy, "10\n93"), "55");
  server.signal(SIGTERM);
  ASSERT_EQ(idle.read_line(patience), std::nullopt);
  EXPECT_THROW(Connection{server.address()}, std::system_error);
  server.signal(SIGINT);
  EXPECT_EQ(server.wait(patience), 0);
}

TEST_P(Shutdown, TheGracePeriodEndsAnEndlessJob) {
  const Server server(launch({"--grace", "0.05", "--max-n", "93"}));
  Connection heavy(server.address());
  ASSERT_EQ(ask(heavy, "10\n93"), "55");
  server.signal(SIGTERM);
  EXPECT_EQ(server.wait(patience), 0);
}

TEST_P(Shutdown, TheJobsOfAClientThatHasGoneAreNotWaitedFor) {
  const Server server(launch({"--grace", "600"}));
  Connection client(server.address());
  ASSERT_EQ(ask(client, "10\n" + repeated("33\n", 20) + repeated("45\n", 100)), "55");
  client.reset();
  server.signal(SIGTERM);
  EXPECT_EQ(server.wait(patience), 0);
}

}  // namespace
