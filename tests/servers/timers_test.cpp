// The server contract from stage 6 on: --idle-timeout and --delay-ms.

#include <sys/socket.h>

#include <csignal>

#include <gmock/gmock.h>

#include <support/observe.hpp>
#include <support/servers.hpp>
#include <support/weigh.hpp>

namespace {

using namespace support;
using namespace testing;
using namespace std::chrono_literals;
using bench::Clock;
using bench::Connection;
using bench::Server;

using Timers = ServerTest;
INSTANTIATE_TEST_SUITE_P(Stages, Timers, servers(has_timers), PrintToStringParamName());

TEST_P(Timers, ASilentClientIsClosedNoEarlierThanTheTimeoutAndItsHalfLineIsNoRequest) {
  const Server server(launch({"--idle-timeout", "0.05"}));
  const auto start = Clock::now();
  Connection client(server.address());
  client.send("+1");
  EXPECT_EQ(client.read_line(patience), std::nullopt);
  EXPECT_TRUE(client.ended());
  EXPECT_GE(Clock::now() - start, 50ms);
  EXPECT_EQ(server.errors(), "");
}

TEST_P(Timers, AClientThatStopsReadingIsClosedToo) {
  const Server server(launch({"--idle-timeout", "0.05"}));
  Connection deaf(server.address());
  const std::string batch = repeated("x\n", 100'000);
  const auto send_until_closed = [&] {
    for (int round = 0; round < 1000 && deaf.send(batch, patience) == batch.size();) ++round;
  };
  EXPECT_THROW(send_until_closed(), std::system_error);
}

TEST_P(Timers, AClientThatReadsSteadilyLosesNoReplyToTheIdleTimeout) {
  constexpr int requests = 40'000;  // Most of their replies have to wait in the server's kernel.
  const Server server(launch({"--idle-timeout", "0.5"}));
  Connection client(server.address());
  const int room = 65'536;
  ::setsockopt(client.socket().number(), SOL_SOCKET, SO_RCVBUF, &room, sizeof room);
  const std::string error = ask(client, "x");
  client.send(repeated("x\n", requests));
  for (int reply = 0; reply < requests; ++reply) {
    if (reply % 1000 == 0) std::this_thread::sleep_for(30ms);
    if (reply == requests * 3 / 4) client.send("10\n");
    ASSERT_EQ(client.read_line(patience), error) << reply;
  }
  EXPECT_EQ(client.read_line(patience), "55");
}

TEST_P(Timers, ARequestThatCameInTimeIsServedHoweverLateTheServerLooks) {
  const Server server(launch({"--idle-timeout", "0.5"}));
  Connection client(server.address());
  ASSERT_EQ(ask(client, "10"), "55");
  server.signal(SIGSTOP);  // As a long computation for another client would.
  ASSERT_TRUE(reaches_state(server, 'T'));
  client.send("20\n");
  std::this_thread::sleep_for(550ms);
  server.signal(SIGCONT);
  EXPECT_EQ(client.read_line(patience), "6765");
}

TEST_P(Timers, CancelledTimeoutsDoNotPileUp) {
  bench::Launch measured = support::to_be_weighed(launch());
  measured.command.insert(measured.command.end(), {"--idle-timeout", "31536000"});
  const Server server(measured);
  Connection client(server.address());
  for (int request = 0; request < 500; ++request) ASSERT_EQ(ask(client, "10"), "55");
  const std::size_t before = bench::memory_used(server.id());
  for (int request = 0; request < 5000; ++request) ASSERT_EQ(ask(client, "10"), "55");
  EXPECT_LT(bench::memory_used(server.id()), before + 64'000);
  EXPECT_TRUE(falls_asleep(server));
}

TEST_P(Timers, RepliesComeInOrderAndNoEarlierThanTheDelay) {
  const Server server(launch({"--delay-ms", "30"}));
  const auto start = Clock::now();
  EXPECT_THAT(replies_to(server, "25\nx\n10"), ElementsAre("75025", StartsWith("error: "), "55"));
  EXPECT_GE(Clock::now() - start, 60ms);  // The last line is complete only at the end of input.
}

TEST_P(Timers, ADelayHoldsNobodyElseUpAndIsNotIdleness) {
  const Server server(launch({"--delay-ms", "60000", "--idle-timeout", "0.3"}));
  Connection delayed(server.address());
  delayed.send("10\n");
  Connection silent(server.address());
  EXPECT_EQ(silent.read_line(patience), std::nullopt);
  EXPECT_TRUE(silent.ended());
  EXPECT_EQ(delayed.read_line({}), std::nullopt);
  EXPECT_FALSE(delayed.ended());
}

TEST_P(Timers, ClientsThatVanishDuringADelayLeaveNothingBehind) {
  const Server server(launch({"--delay-ms", "5", "--idle-timeout", "60"}));
  ASSERT_THAT(replies_to(server, "10\n"), ElementsAre("55"));
  const std::size_t before = bench::open_descriptors(server.id());
  for (Connection& client : crowd(server, 50)) client.reset();
  EXPECT_THAT(replies_to(server, "20\n"), ElementsAre("6765"));
  EXPECT_TRUE(eventually([&] { return bench::open_descriptors(server.id()) <= before; }));
  EXPECT_EQ(server.errors(), "");
}

}  // namespace
