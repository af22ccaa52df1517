// Commands that wait for an item or take one, and what cancelling does to them.

#include <csignal>

#include <common/fibloop/redis/fixture.hpp>
#include <support/keepalive.hpp>

namespace redis_test {
namespace {

TEST_F(Redis, BlockingCommandsHoldUpNobodyAndReuseTheirConnections) {
  for (int round = 0; round < 3; ++round) {
    const auto first = client.command("blpop", "first", 0);
    const auto second = client.command("BLPOP", "second", 0);
    ASSERT_TRUE(blocked_clients_become(2));
    client.command("RPUSH", "second", "b").detach();
    EXPECT_EQ(await(second)[1].text(), "b");
    client.command("RPUSH", "first", "a").detach();
    EXPECT_EQ(await(first)[1].text(), "a");
  }
  EXPECT_EQ(statistic("total_connections_received"), 3);
}

TEST_F(Redis, AStreamIsReadInOrderWithOtherCommandsUnlessTheReadBlocks) {
  client.command("XADD", "stream", "1-1", "field", "first").detach();
  EXPECT_FALSE(await(client.command("XREAD", "STREAMS", "stream", 0)).is_nil());
  EXPECT_EQ(statistic("total_connections_received"), 1);

  const auto next = client.command("XREAD", "block", 0, "STREAMS", "stream", "1-1");
  await(client.command("XADD", "stream", "2-2", "field", "second"));
  EXPECT_FALSE(await(next).is_nil());
}

TEST_F(Redis, ACancelledBlockingCommandTakesNothing) {
  client.command("BLPOP", "list", 0).cancel();
  const auto waiting = client.command("BLPOP", "list", 0);
  ASSERT_TRUE(blocked_clients_become(1));
  waiting.cancel();
  ASSERT_TRUE(blocked_clients_become(0));
  await(client.command("RPUSH", "list", "kept"));
  EXPECT_EQ(await(client.command("BLPOP", "list", 0))[1].text(), "kept");
}

TEST_F(Redis, ACancelledPopDeliversWhatWasOnItsWay) {
  using Words = std::vector<redis::Word>;
  const Words list{"RPUSH", "left", "a"};
  const Words set{"ZADD", "left", 0.1, "a"};
  for (const Words& pop : std::vector<Words>{{"BLPOP", "left", 0},
                                             {"BRPOP", "left", 0},
                                             {"BLMPOP", 0, 1, "left", "LEFT"},
                                             {"BZPOPMIN", "left", 0},
                                             {"BZPOPMAX", "left", 0},
                                             {"BZMPOP", 0, 1, "left", "MAX"}}) {
    const auto waiting = client.command_with(pop);
    ASSERT_TRUE(blocked_clients_become(1));
    // The server sees this before the cancellation.
    client.command_with(pop[0].text().starts_with("BZ") ? set : list).detach();
    waiting.cancel();
    EXPECT_EQ(await(waiting)[0].text(), "left") << pop[0].text();
    EXPECT_EQ(await(client.command("EXISTS", "left")).integer(), 0);
  }
}

TEST_F(Redis, APopThatLosesARaceOrIsCancelledTwiceKeepsItsItemInItsPromise) {
  const auto loser = client.command("BLPOP", "list", 0);
  ASSERT_TRUE(blocked_clients_become(1));
  client.command("RPUSH", "list", "precious").detach();
  const auto raced = race(loser, resolved(Reply{}));
  yield();
  loser.cancel();
  await(raced);
  EXPECT_EQ(await(loser)[1].text(), "precious");
}

TEST_F(Redis, AWorkerThatAlwaysFindsAnItemStillStopsWhenItIsCancelled) {
  await(client.command("RPUSH", "list", "a", "b", "c"));
  int taken = 0;
  const Promise<> worker = spawn([&] {
    for (; !await(client.command("LPOP", "list")).is_nil(); worker.cancel()) ++taken;
  });
  EXPECT_THROW(await(worker), Cancelled);
  EXPECT_EQ(taken, 1);
  EXPECT_EQ(await(client.command("LLEN", "list")).integer(), 2);
}

TEST_F(Redis, ConsumersWithDeadlinesLoseNoItem) {
  using Words = std::vector<redis::Word>;
  const Words push{"RPUSH", "list", "item"};
  const Words add{"XADD", "stream", "*", "field", "item"};
  await(client.command("XGROUP", "CREATE", "stream", "group", 0, "MKSTREAM"));
  for (const auto& [give, take] : std::vector<std::pair<Words, Words>>{
           {push, {"BLPOP", "list", 0}},
           {push, {"LPOP", "list"}},
           {push, {"BLMOVE", "list", "taken", "LEFT", "LEFT", 0}},
           {add,
            {"XREADGROUP", "GROUP", "group", "me", "COUNT", 1, "BLOCK", 0, "STREAMS", "stream",
             ">"}},
           {add, {"XREADGROUP", "GROUP", "group", "me", "COUNT", 1, "STREAMS", "stream", ">"}}}) {
    constexpr int items = 200;
    const auto producer = spawn([&] {
      for (int item = 0; item < items; ++item) {
        await(client.command_with(give));
        await(sleep(item % 7 * 200us));
      }
    });
    int taken = 0;
    const auto take_within = [&](Delay limit) {
      try {
        if (!await(timeout(client.command_with(take), limit)).is_nil()) ++taken;
      } catch (const TimedOut&) {
        return;
      }
    };
    for (int turn = 0; producer.pending(); ++turn) take_within(turn % 11 * 200us);
    for (int before = -1; taken < items && taken > before;) {
      before = taken;
      take_within(10s);
    }
    EXPECT_EQ(taken, items) << take[0].text();
    EXPECT_TRUE(blocked_clients_become(0));
  }
}

TEST_F(Redis, ACancelledGroupReadDeliversWhatItWasGivenAndOtherwiseReadsNothing) {
  await(client.command("XGROUP", "CREATE", "stream", "group", 0, "MKSTREAM"));
  for (const bool given : {false, true}) {
    const auto read =
        client.command("XREADGROUP", "GROUP", "group", "me", "BLOCK", 0, "STREAMS", "stream", ">");
    ASSERT_TRUE(blocked_clients_become(1));
    if (given) client.command("XADD", "stream", "1-1", "field", "item").detach();
    read.cancel();
    if (given) {
      EXPECT_EQ(await(read)[0][1][0][0].text(), "1-1");
    } else {
      EXPECT_THROW(await(read), Cancelled);
      EXPECT_EQ(statistic("blocked_clients"), 0);
    }
  }
}

TEST_F(Redis, AConnectionThatOpensTooLateForOneBlockingCommandServesTheNext) {
  await(client.command("RPUSH", "list", "item"));
  server.process().signal(SIGSTOP);
  EXPECT_THROW(await(timeout(client.command("BLPOP", "list", 0), 50ms)), TimedOut);
  server.process().signal(SIGCONT);
  EXPECT_EQ(await(client.command("BLPOP", "list", 0))[1].text(), "item");
  EXPECT_EQ(statistic("total_connections_received"), 2);
}

TEST_F(Redis, TheKernelWatchesALongWait) {
  const auto waiting = client.command("BLPOP", "list", 0);
  ASSERT_TRUE(blocked_clients_become(1));
  EXPECT_THAT(support::keepalive_seconds_to(server.port()), testing::ElementsAre(30, 30));
  waiting.cancel();
}

TEST_F(Redis, APopThatCannotBeCalledOffSaysWhy) {
  await(client.command("ACL", "SETUSER", "ada", "on", ">pass", "+blpop", "~*"));
  const redis::Client restricted("redis://ada:pass@" + client.address());
  client.command("RPUSH", "list", "first").detach();
  EXPECT_EQ(await(restricted.command("BLPOP", "list", 0))[1].text(), "first");
  EXPECT_THAT(error_of<redis::ConnectionLost>(timeout(restricted.command("BLPOP", "list", 0), 0s)),
              HasSubstr("NOPERM"));

  const redis::Client hasty(server.url(), {.connect_limit = 1s});
  const auto waiting = hasty.command("BLPOP", "other", 0);
  await(client.command("RPUSH", "other", "first"));
  await(waiting);
  server.process().signal(SIGSTOP);
  EXPECT_THAT(error_of<redis::ConnectionLost>(timeout(hasty.command("BLPOP", "other", 0), 0s)),
              HasSubstr("could not be called off"));
}

}  // namespace
}  // namespace redis_test
