// The server contract: clients that misbehave.

#include <sys/socket.h>

#include <atomic>
#include <future>

#include <gmock/gmock.h>

#include <support/observe.hpp>
#include <support/servers.hpp>
#include <support/weigh.hpp>

namespace {

using namespace support;
using namespace testing;
using bench::Connection;
using bench::Server;

constexpr std::size_t megabyte = std::size_t{1} << 20;

// Each pair gets an error and a number, which together are longer than it is.
std::string request_pair() { return "x" + std::string(27, ' ') + "\n10\n"; }

class BadClient : public ServerTest {
 protected:
  /// Sends requests and reads nothing until the server stops taking them. Returns the bytes sent.
  static std::size_t clog(const Server& server, Connection& client) {
    const int little = 64 * 1024;  // The less that queues on our side, the shorter the test.
    ::setsockopt(client.socket().number(), SOL_SOCKET, SO_SNDBUF, &little, sizeof little);
    const std::string batch = repeated(request_pair(), 1024);
    std::size_t total = 0;
    const auto send_more = [&] {
      const std::size_t sent =
          client.send(batch.substr(total % batch.size()), std::chrono::milliseconds(10));
      total += sent;
      return sent > 0;
    };
    while (total < 64 * megabyte) {
      if (send_more()) continue;
      // A full socket may only mean that the server is behind, so let it do all that it can.
      EXPECT_TRUE(GetParam().has(spins) ? keeps_busy(server) : falls_asleep(server));
      if (!send_more()) return total;
    }
    throw std::runtime_error("the server never stopped reading");
  }
};
INSTANTIATE_TEST_SUITE_P(All, BadClient, servers(), PrintToStringParamName());

TEST_P(BadClient, OneThatDoesNotReadCostsLittleAndLosesNoReply) {
  const Server server(support::to_be_weighed(launch()));
  Connection client(server.address());
  ASSERT_EQ(ask(client, "10"), "55");
  const std::size_t before = bench::memory_used(server.id());

  const std::size_t pairs = clog(server, client) / request_pair().size();
  EXPECT_LT(bench::memory_used(server.id()), before + 4 * megabyte);

  for (std::size_t pair = 0; pair < pairs; ++pair) {
    ASSERT_EQ(client.read_line(patience), "error: not a number: send decimal digits, such as 30");
    ASSERT_EQ(client.read_line(patience), "55");
  }
}

TEST_P(BadClient, AnEndlessLineCostsLittleAndGetsOneError) {
  const Server server(support::to_be_weighed(launch()));
  Connection client(server.address());
  ASSERT_EQ(ask(client, "10"), "55");
  const std::size_t before = bench::memory_used(server.id());

  const std::string digits(32 * megabyte, '7');
  ASSERT_EQ(client.send(digits, patience), digits.size());
  EXPECT_THAT(client.read_line(patience), Optional(HasSubstr("longer than 1024 bytes")));
  EXPECT_LT(bench::memory_used(server.id()), before + 4 * megabyte);
  EXPECT_EQ(ask(client, "\n20"), "6765");
}

TEST_P(BadClient, ThoseThatVanishLeaveNoDescriptorAndNoLogLine) {
  // A second worker process would start only when it is needed, and take a descriptor for good.
  const Server server(GetParam().has(offloads) ? launch({"--workers", "1"}) : launch());
  ASSERT_THAT(replies_to(server, "20\n"), ElementsAre("6765"));
  const std::size_t before = bench::open_descriptors(server.id());

  for (int round = 0; round < 10; ++round) {
    Connection(server.address()).reset();
    Connection(server.address()).send(repeated("20\n", 20));  // Closes: the replies meet EPIPE.
    Connection client(server.address());
    EXPECT_EQ(ask(client, "10\n25"), "55");
    client.reset();
  }

  EXPECT_THAT(replies_to(server, "10\n"), ElementsAre("55"));
  EXPECT_TRUE(eventually([&] { return bench::open_descriptors(server.id()) <= before; }));
  EXPECT_EQ(complaints(server), "");
}

class Neighbour : public BadClient {};
INSTANTIATE_TEST_SUITE_P(Concurrent, Neighbour, servers_without(one_client),
                         PrintToStringParamName());

TEST_P(Neighbour, IsServedBesideClientsThatAreSilentOrStopInMidLine) {
  const Server server(launch());
  const Connection silent(server.address());
  Connection hesitant(server.address());
  hesitant.send("+1");
  EXPECT_THAT(replies_to(server, "20\n"), ElementsAre("6765"));
  EXPECT_EQ(ask(hesitant, "0"), "55");
}

TEST_P(Neighbour, IsServedBesideAClientThatNeverReadsAndThenResets) {
  const Server server(launch());
  Connection neighbour(server.address());
  Connection deaf(server.address());
  clog(server, deaf);
  EXPECT_EQ(ask(neighbour, "10"), "55");

  const std::size_t before = bench::open_descriptors(server.id());
  deaf.reset();
  EXPECT_TRUE(eventually([&] { return bench::open_descriptors(server.id()) < before; }));
  EXPECT_EQ(ask(neighbour, "20"), "6765");
}

TEST_P(Neighbour, IsServedBesideAFloodOfCheapRequests) {
  const Server server(launch());
  Connection flooder(server.address());
  ASSERT_EQ(ask(flooder, "10"), "55");
  std::atomic<bool> stop = false;
  auto flood = std::async(std::launch::async, [&] {
    const std::string batch = repeated("1\n", 32'768);
    while (!stop) {
      flooder.send(batch, std::chrono::milliseconds(1));
      while (flooder.socket().try_read().value_or("").size() == fibloop::os::Socket::read_size) {
      }
    }
  });

  EXPECT_TRUE(keeps_busy(server));
  EXPECT_NO_THROW(EXPECT_THAT(replies_to(server, "10\n"), ElementsAre("55")));
  stop = true;
  flood.get();
}

}  // namespace
