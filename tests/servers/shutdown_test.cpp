// The server contract: what SIGTERM does to stages 9 and 10. The capstone has tests of its own.

#include <csignal>
#include <span>

#include <gmock/gmock.h>

#include <support/observe.hpp>
#include <support/servers.hpp>

namespace {

using namespace support;
using namespace testing;
using bench::Connection;
using bench::Server;

using Shutdown = ServerTest;
INSTANTIATE_TEST_SUITE_P(Stages, Shutdown, servers(has_timers | drains), PrintToStringParamName());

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

TEST_P(Shutdown, TheGracePeriodEndsAnEndlessJobAndTheExitCodeTellsOfTheLoss) {
  const Server server(launch({"--grace", "0.05", "--max-n", "93"}));
  Connection heavy(server.address());
  ASSERT_EQ(ask(heavy, "10\n93"), "55");
  server.signal(SIGTERM);
  EXPECT_EQ(server.wait(patience), 3);
}

TEST_P(Shutdown, AClientThatReadsLateAndSendsOnGetsAllThatItHadAskedFor) {
  constexpr int requests = 20'000;  // Their replies fit the server's kernel, and not the client's.
  const Server server(launch({"--grace", "600"}));
  Connection client(server.address());
  const std::string error = ask(client, "x");
  client.send(repeated("x\n", requests));
  server.signal(SIGTERM);
  EXPECT_EQ(server.wait(a_while), std::nullopt);
  client.send("x\n");
  for (int reply = 0; reply < requests; ++reply) ASSERT_EQ(client.read_line(patience), error);
  EXPECT_EQ(server.wait(patience), 0);
}

TEST_P(Shutdown, ClientsForWhichThereIsNoDescriptorYetAreAnsweredToo) {
  bench::Launch cramped = launch({"--grace", "600"});
  cramped.descriptor_limit = 24;
  const Server server(cramped);
  std::vector<Connection> clients = crowd(server, 60);
  ASSERT_EQ(clients.front().read_line(patience), "55");
  server.signal(SIGTERM);
  for (Connection& client : std::span(clients).subspan(1)) {
    ASSERT_EQ(client.read_line(patience), "55");
  }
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
