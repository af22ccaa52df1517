// Every peer gives right answers, so that none can win by doing less.

#include <unistd.h>

#include <csignal>
#include <filesystem>
#include <sstream>
#include <thread>

#include <gmock/gmock.h>

#include <fibbench/driver/process.hpp>
#include <fibbench/load/crowd.hpp>

using namespace std::chrono_literals;

namespace {

bench::Launch peer(const std::string& name, std::vector<std::string> options = {}) {
  options.insert(options.begin(), {FIBLOOP_BIN_DIR "/peer_" + name, "--port", "0"});
  return {options};
}

std::string name_of(const testing::TestParamInfo<const char*>& info) { return info.param; }

class Peer : public testing::TestWithParam<const char*> {
 protected:
  void SetUp() override {
    if (!std::filesystem::exists(peer(GetParam()).command[0])) GTEST_SKIP() << "no toolchain";
  }
};

class PeerWithPool : public Peer {};
class PeerThatWaits : public Peer {};

TEST_P(Peer, AnswersInOrderHoweverTheBytesAreCut) {
  const bench::Server server(peer(GetParam()), 60s);
  bench::Connection client(server.address());
  client.send("0\n10\r\n\n2");
  EXPECT_EQ(client.read_line(), "0");
  EXPECT_EQ(client.read_line(), "55");
  client.send("5\n 1 \nabc\n46\n24");
  client.half_close();
  EXPECT_EQ(client.read_line(), "75025");
  EXPECT_EQ(client.read_line(), "1");
  EXPECT_THAT(client.read_line().value_or(""), testing::StartsWith("error: "));
  EXPECT_THAT(client.read_line().value_or(""), testing::StartsWith("error: "));
  EXPECT_EQ(client.read_line(), "46368");
  EXPECT_EQ(client.read_line(), std::nullopt);
  EXPECT_TRUE(client.ended());
}

TEST_P(Peer, ServesLightAndHeavyClientsTogetherAndSurvivesTheirResets) {
  const bench::Server server(peer(GetParam()), 60s);
  for (const auto patience : {0s, 30s}) {  // The first crowd leaves with requests in flight.
    bench::Crowd crowd(server.address());
    crowd.join({.connections = 4, .n = 21, .depth = 2}, 30s);
    crowd.join({.connections = 30, .n = 5, .depth = 16}, 30s);
    crowd.join({.depth = 5000}, 30s);
    for (const bench::Tally& tally : crowd.run(20ms, patience)) {
      if (patience == 0s) continue;
      EXPECT_EQ(tally.starved, 0);
      EXPECT_EQ(tally.unanswered, 0U);
    }
  }
}

TEST_P(PeerWithPool, AnswersALightRequestWhileAHeavyOneIsComputed) {
  const bench::Server server(peer(GetParam(), {"--workers", "2"}), 60s);
  bench::Connection heavy(server.address());
  heavy.send("45\n");
  bench::Connection light(server.address());
  for (int round = 0; round < 3; ++round) {
    light.send("10\n");
    EXPECT_EQ(light.read_line(), "55");
  }
  EXPECT_EQ(heavy.read_line(0s), std::nullopt);
}

TEST_P(PeerWithPool, ItsWorkersEndWhenItIsKilled) {
  const bench::Server server(peer(GetParam(), {"--workers", "2"}), 60s);
  const auto alive_in_group = [&] {
    for (const auto& entry : std::filesystem::directory_iterator("/proc")) {
      pid_t id = 0;
      std::istringstream(entry.path().filename()) >> id;
      std::error_code ended;  // A process that has ended has no program, even before it is reaped.
      if (id > 0 && ::getpgid(id) == server.id() && exists(entry.path() / "exe", ended))
        return true;
    }
    return false;
  };
  ASSERT_TRUE(alive_in_group());
  server.signal(SIGKILL);
  const auto deadline = bench::Clock::now() + 10s;
  while (alive_in_group() && bench::Clock::now() < deadline) std::this_thread::yield();
  EXPECT_FALSE(alive_in_group());
}

TEST_P(PeerThatWaits, DelaysEachReplyByTheSimulatedWait) {
  const bench::Server server(peer(GetParam(), {"--wait-ms", "30"}));
  const bench::Tally tally = bench::Crowd(server.address()).visit(60, 30s);
  EXPECT_EQ(tally.replies, 60U);
  EXPECT_GT(tally.latency.percentile(0), 29ms);
}

INSTANTIATE_TEST_SUITE_P(All, Peer,
                         testing::Values("epoll", "coroutine", "fiber", "libuv", "asio", "threads",
                                         "workers", "go", "node", "python"),
                         name_of);
INSTANTIATE_TEST_SUITE_P(All, PeerWithPool,
                         testing::Values("libuv", "asio", "workers", "node", "python"), name_of);
INSTANTIATE_TEST_SUITE_P(All, PeerThatWaits, testing::Values("fiber", "workers"), name_of);

}  // namespace
