// The server contract: many connections, and more than there is room for.

#include <algorithm>

#include <gmock/gmock.h>

#include <support/observe.hpp>
#include <support/servers.hpp>

namespace {

using namespace support;
using namespace testing;
using bench::Connection;
using bench::Server;

class Overflow : public ServerTest {
 protected:
  /// Connects `count` clients, which must be more than the server has room for.
  static void expect_orderly_overflow(const Server& server, std::size_t count, const char* cause) {
    std::vector<Connection> clients = crowd(server, count);
    ASSERT_TRUE(logs(server, cause)) << server.errors();
    EXPECT_EQ(clients.front().read_line(patience), "55");
    EXPECT_EQ(ask(clients.front(), "20"), "6765");
    EXPECT_EQ(clients.back().read_line({}), std::nullopt);
    EXPECT_TRUE(GetParam().has(spins) || falls_asleep(server));

    // Each one that leaves makes room for one that waits, so nobody is lost.
    clients.front().reset();
    for (std::size_t index = 1; index < count; ++index) {
      ASSERT_EQ(clients[index].read_line(patience), "55") << "client " << index;
      clients[index].reset();
    }
    EXPECT_EQ(occurrences(complaints(server), "\n"), 1) << server.errors();
  }
};

class OutOfDescriptors : public Overflow {};
INSTANTIATE_TEST_SUITE_P(Concurrent, OutOfDescriptors, servers_without(one_client),
                         PrintToStringParamName());

TEST_P(OutOfDescriptors, ServesThoseConnectedLogsOnceAndResumes) {
  bench::Launch limited = launch();
  limited.descriptor_limit = 32;
  expect_orderly_overflow(Server(limited), 48, "out of descriptors");
}

class PastSelectsLimit : public Overflow {};
INSTANTIATE_TEST_SUITE_P(Select, PastSelectsLimit, servers(selects), PrintToStringParamName());

TEST_P(PastSelectsLimit, ServesThoseConnectedLogsOnceAndResumes) {
  if (largest_crowd() < beyond_select) GTEST_SKIP() << "the descriptor limit is too low";
  expect_orderly_overflow(Server(launch()), beyond_select, "select cannot watch");
}

using Crowd = ServerTest;
INSTANTIATE_TEST_SUITE_P(Epoll, Crowd, servers_without(one_client | spins | selects),
                         PrintToStringParamName());

TEST_P(Crowd, TenThousandConnectionsAreServedAtOnceDespiteALowSoftLimit) {
  const std::size_t count = std::min<std::size_t>(10'000, largest_crowd());
  bench::Launch limited = launch();
  limited.command.insert(limited.command.begin(),
                         {"sh", "-c", "ulimit -Sn 64 && exec \"$@\"", "sh"});
  const Server server(limited);

  std::vector<Connection> clients = crowd(server, count);
  for (Connection& client : clients) ASSERT_EQ(client.read_line(patience), "55");
  EXPECT_EQ(ask(clients.front(), "20"), "6765");
  EXPECT_EQ(complaints(server), "");
  for (Connection& client : clients) client.reset();  // Leaves no ports in TIME_WAIT.
}

}  // namespace
