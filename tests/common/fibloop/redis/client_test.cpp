// The Redis client against a real server, which starts quickly enough for each test to have one.

#include <csignal>
#include <thread>

#include <gmock/gmock.h>

#include <bench/data/database.hpp>
#include <fibloop/fibloop.hpp>
#include <fibloop/redis.hpp>
#include <fibloop/redis/detail/reader.hpp>
#include <support/keepalive.hpp>

namespace {
using namespace fibloop;
using namespace std::chrono_literals;
using redis::Reply;
using testing::HasSubstr;
using testing::Not;

template <typename Error>
std::string error_of(Promise<Reply> promise) {
  try {
    await(std::move(promise));
  } catch (const Error& error) {
    return error.what();
  }
  return "it did not fail";
}

class Redis : public testing::Test {
 protected:
  void SetUp() override {
    if (!server.restart()) GTEST_SKIP() << "needs redis-tools";
    on_unobserved_error(
        [](const std::exception_ptr& error) { ADD_FAILURE() << message_of(error); });
  }
  void TearDown() override { loop.run(); }  // An idle client must not keep a program from ending.

  long long statistic(const std::string& name) {
    const std::string info = await(client.command("INFO")).text();
    return std::stoll(info.substr(info.find('\n' + name + ':') + name.size() + 2));
  }

  bool blocked_clients_become(int count) {
    for (int tries = 0; tries < 5000 && statistic("blocked_clients") != count; ++tries) {
      await(sleep(2ms));
    }
    return statistic("blocked_clients") == count;
  }

  bench::Database server{"redis"};
  Loop loop;
  redis::Client client{server.url("localhost")};
};

Promise<std::int64_t> count_up(redis::Client client) {
  const Reply reply = co_await client.command("INCRBY", "count", 2);
  co_return reply.integer();
}

TEST_F(Redis, OneCallServesChainsCoroutinesAndFibers) {
  const auto chain = client.command("SET", "count", 40).then([&](const Reply& reply) {
    EXPECT_EQ(reply.text(), "OK");
    return count_up(client);
  });
  EXPECT_EQ(await(spawn([&] { return await(chain); })), 42);
}

TEST_F(Redis, EveryKindOfReplyArrives) {
  const Reply reply = await(client.command("EVAL", "return {1, 'two', {false, {}}}", 0));
  EXPECT_EQ(reply[0].integer(), 1);
  EXPECT_EQ(reply[1].text(), "two");
  EXPECT_TRUE(reply[2][0].is_nil());
  EXPECT_TRUE(reply[2][1].items().empty());
  EXPECT_THROW(reply[0].text(), redis::TypeError);
}

TEST_F(Redis, ValuesComeBackUnchanged) {
  using namespace std::string_literals;
  for (const std::string& value : {""s, "\"it's\" %s\r\nFLUSHALL\r\n"s, "a\0b\xff"s, "日本語 🎉"s,
                                   std::string(5'000'000, '\0') + std::string(5'000'000, '\n')}) {
    client.command("SET", value.substr(0, 99), value).detach();
    EXPECT_TRUE(await(client.command("GET", value.substr(0, 99))).text() == value);
  }
  EXPECT_EQ(await(client.command("INCRBY", "low", INT64_MIN)).integer(), INT64_MIN);
  EXPECT_EQ(await(client.command("INCRBY", "high", INT64_MAX)).integer(), INT64_MAX);
  EXPECT_EQ(await(client.command("ECHO", 0.1)).text(), "0.1");
}

TEST_F(Redis, AWholeNumberInADoubleIsSentAsAnInteger) {
  EXPECT_EQ(await(client.command("INCRBY", "n", 100000.0)).integer(), 100'000);
  EXPECT_EQ(await(client.command("INCRBY", "n", 1.0F)).integer(), 100'001);
  for (const auto& [number, text] : {std::pair{1e18, "1000000000000000000"},
                                     {1e-7, "0.0000001"},
                                     {1e300, "1e+300"},
                                     {-HUGE_VAL, "-inf"}}) {
    EXPECT_EQ(await(client.command("ECHO", number)).text(), text);
  }
}

TEST_F(Redis, CommandsArePipelinedAndAnsweredInOrder) {
  const long long reads = statistic("total_reads_processed");
  std::vector<Promise<Reply>> replies(10'000);
  for (Promise<Reply>& reply : replies) reply = client.command("INCR", "n");
  for (int n = 0; n < 10'000; ++n) ASSERT_EQ(await(replies[n]).integer(), n + 1);
  EXPECT_LT(statistic("total_reads_processed") - reads, 500);
}

TEST_F(Redis, AnErrorOrACancellationTouchesOneCommandOnly) {
  await(client.command("SET", "text", "a"));
  const auto refused = client.command("LPUSH", "text", "b");
  client.command("ECHO", "cancelled").cancel();
  const auto nested = client.command("EVAL", "return {1, redis.error_reply('MINE inner')}", 0);
  EXPECT_EQ(await(client.command("ECHO", "next")).text(), "next");
  EXPECT_THAT(error_of<redis::Error>(refused), testing::StartsWith("WRONGTYPE"));
  EXPECT_THAT(error_of<redis::Error>(nested), HasSubstr("inner"));
}

TEST_F(Redis, ACommandCancelledWhileConnectingIsNeverSent) {
  client.command("SET", "key", 1).cancel();
  EXPECT_TRUE(await(client.command("GET", "key")).is_nil());
}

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

TEST_F(Redis, ACancelledPopPutsBackWhatWasOnItsWay) {
  using Words = std::vector<redis::Word>;
  const Words list{"RPUSH", "left", "a", "b", "c"};
  const Words set{"ZADD", "left", 0.1, "a", "2", "b", "inf", "c"};
  for (const Words& pop : std::vector<Words>{{"BLPOP", "left", 0},
                                             {"BRPOP", "left", 0},
                                             {"BLMPOP", 0, 1, "left", "LEFT", "COUNT", 2},
                                             {"BLMPOP", 0, 1, "left", "right", "COUNT", 2},
                                             {"BZPOPMIN", "left", 0},
                                             {"BZPOPMAX", "left", 0},
                                             {"BZMPOP", 0, 1, "left", "MAX", "COUNT", 2}}) {
    const Words& fill = pop[0].text().starts_with("BZ") ? set : list;
    await(client.command_with(fill));
    const std::string whole = await(client.command("DUMP", "left")).text();
    await(client.command("DEL", "left"));

    const auto waiting = client.command_with(pop);
    ASSERT_TRUE(blocked_clients_become(1));
    client.command_with(fill).detach();  // The server sees this before the cancellation.
    waiting.cancel();
    EXPECT_THROW(await(waiting), Cancelled);
    EXPECT_EQ(await(client.command("DUMP", "left")).text(), whole) << pop[0].text();
    await(client.command("DEL", "left"));
  }
}

TEST_F(Redis, APopThatLosesARaceOrIsCancelledTwiceLosesNoItem) {
  const auto loser = client.command("BLPOP", "list", 0);
  ASSERT_TRUE(blocked_clients_become(1));
  client.command("RPUSH", "list", "precious").detach();
  const auto raced = race(loser, resolved(Reply{}));
  yield();
  loser.cancel();
  await(raced);
  EXPECT_EQ(await(client.command("LLEN", "list")).integer(), 1);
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

TEST_F(Redis, AFullServerSaysSoAndTheCommandIsKnownNotToHaveRun) {
  await(client.command("CONFIG", "SET", "maxclients", 1));
  const redis::Client with_password(server.url());
  EXPECT_THAT(error_of<redis::ConnectFailed>(with_password.command("INCR", "n")),
              HasSubstr("max number of clients"));
  await(client.command("CONFIG", "SET", "requirepass", ""));
  const redis::Client without("redis://" + client.address());
  EXPECT_THAT(error_of<redis::ConnectFailed>(without.command("INCR", "n")),
              HasSubstr("max number of clients"));

  await(client.command("CONFIG", "SET", "maxclients", 9));
  EXPECT_EQ(await(without.command("INCR", "n")).integer(), 1);
  EXPECT_THAT(error_of<redis::ConnectFailed>(with_password.command("PING")),
              HasSubstr("has no password"));
}

TEST_F(Redis, AnotherThreadIsRefusedAtOnceAndToldToPost) {
  std::jthread([&] {
    const Loop own_loop;
    EXPECT_THAT([&] { client.command("PING").detach(); },
                testing::ThrowsMessage<std::logic_error>(HasSubstr("post")));
  }).join();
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

TEST_F(Redis, CommandsThatWouldDisturbOthersAreRefused) {
  for (const char* name : {"MULTI", "subscribe", "Select", "MONITOR"}) {
    EXPECT_THAT(error_of<std::invalid_argument>(client.command(name)), HasSubstr("shared"));
  }
  EXPECT_THROW(await(client.command("CLIENT", "reply", "OFF")), std::invalid_argument);
  EXPECT_THROW(await(client.command_with({})), std::invalid_argument);
}

TEST_F(Redis, EachBoundRefusesAndTheClientCarriesOn) {
  const redis::Client tight(
      server.url(),
      {.max_waiting = 2, .max_unsent_bytes = 1000, .max_reply_bytes = 1000, .max_blocking = 1});
  for (int connected = 0; connected < 2; ++connected) {
    EXPECT_THROW(await(tight.command("ECHO", std::string(1000, 'x'))), std::length_error);
    const auto pair = all(tight.command("PING"), tight.command("PING"));
    EXPECT_THROW(await(tight.command("PING")), QueueFull);
    await(pair);
  }
  const auto waiting = tight.command("BLPOP", "list", 0);
  EXPECT_THROW(await(tight.command("BLPOP", "list", 0)), QueueFull);
  waiting.cancel();

  await(client.command("SET", "long", std::string(1'000'000, 'x')));
  EXPECT_THAT(error_of<redis::Error>(tight.command("GET", "long")), HasSubstr("max_reply_bytes"));
  EXPECT_EQ(await(tight.command("PING")).text(), "PONG");
}

TEST_F(Redis, TheUrlChoosesTheUserAndTheDatabase) {
  await(client.command("ACL", "SETUSER", "ada", "on", ">p@ss/", "+@all", "~*"));
  const redis::Client other("redis://ada:p@ss%2F@" + client.address() + "/3");
  await(other.command("SET", "key", 1));
  EXPECT_EQ(await(other.command("ACL", "WHOAMI")).text(), "ada");

  const redis::Client lost(server.url() + "/99");
  EXPECT_THROW(await(lost.command("SET", "key", 1)), redis::ConnectFailed);
  EXPECT_TRUE(await(client.command("GET", "key")).is_nil());
}

TEST_F(Redis, AWrongPasswordStaysOutOfErrorsAndTraces) {
  std::string told;
  trace::set_hook([&](const trace::Event& event) { told += trace::describe(event); });
  const redis::Client refused("redis://:secret@" + client.address());
  told += error_of<redis::ConnectFailed>(refused.command("PING"));
  trace::set_hook(nullptr);
  EXPECT_THAT(told, HasSubstr("WRONGPASS"));
  EXPECT_THAT(told, Not(HasSubstr("secret")));
}

TEST_F(Redis, WhenTheServerIsKilledEveryCallerGetsAnErrorAndServiceResumes) {
  const redis::Client idle(server.url());
  await(idle.command("PING"));
  const auto blocked = client.command("BLPOP", "list", 0);
  ASSERT_TRUE(blocked_clients_become(1));
  server.process().signal(SIGSTOP);
  const auto unanswered = client.command("INCR", "n");
  await(sleep(1ms));
  server.kill();
  ASSERT_TRUE(server.restart());

  EXPECT_TRUE(await(idle.command("GET", "n")).is_nil());
  EXPECT_THROW(await(blocked), redis::ConnectionLost);
  EXPECT_THROW(await(unanswered), redis::ConnectionLost);
  EXPECT_TRUE(await(client.command("GET", "n")).is_nil());
  server.kill();
  EXPECT_THAT(error_of<redis::ConnectFailed>(client.command("PING")), HasSubstr("refused"));
}

TEST_F(Redis, AFrozenServerTimesOutAndItsLateReplyReachesNobody) {
  const redis::Client hasty(server.url(), {.connect_limit = 1s, .silence_limit = 500ms});
  await(hasty.command("PING"));
  server.process().signal(SIGSTOP);
  EXPECT_THAT(error_of<redis::ConnectionLost>(hasty.command("ECHO", "late")), HasSubstr("silent"));
  EXPECT_THROW(await(hasty.command("PING")), redis::ConnectFailed);
  server.process().signal(SIGCONT);
  EXPECT_EQ(await(hasty.command("ECHO", "own")).text(), "own");
}

TEST_F(Redis, AClientThatIsItselfPausedWhileConnectingDoesNotBlameTheServer) {
  const redis::Client hasty(server.url(), {.connect_limit = 500ms});
  const auto reply = hasty.command("PING");
  std::this_thread::sleep_for(600ms);
  EXPECT_EQ(await(reply).text(), "PONG");
}

TEST_F(Redis, DestroyingAClientFailsItsCommands) {
  std::optional<redis::Client> brief(server.url());
  await(brief->command("PING"));
  const auto sent = brief->command("PING");
  const auto connecting = brief->command("BLPOP", "list", 0);
  brief.reset();
  EXPECT_THROW(await(sent), redis::ConnectionLost);
  EXPECT_THROW(await(connecting), redis::ConnectFailed);
}

TEST(RedisUrl, ABadOneIsRefusedWithoutQuotingIt) {
  for (const char* url :
       {"host:6379", "http://:secret@host", "rediss://:secret@host", "redis://secret@host",
        "redis://:secret@host/db", "redis://host:secret", "redis://:secret@one,two"}) {
    EXPECT_THAT([&] { redis::Client{url}; },
                testing::ThrowsMessage<std::invalid_argument>(Not(HasSubstr("secret"))));
  }
  EXPECT_EQ(redis::Client("redis://:secret@[::1]/").address(), "[::1]:6379");
}

TEST(RedisReader, TakesAReplyInAnyPieces) {
  redis::detail::Reader reader(1000);
  Outcome<Reply>* reply = nullptr;
  for (const char byte : std::string_view("*2\r\n*1\r\n$2\r\n\r\n\r\n:-5\r\n")) {
    ASSERT_FALSE(reply);
    reader.feed({&byte, 1});
    reply = reader.next();
  }
  ASSERT_TRUE(reply);
  const Reply whole = reply->take();
  EXPECT_EQ(whole[0][0].text(), "\r\n");
  EXPECT_EQ(whole[1].integer(), -5);
}

TEST(RedisReader, RefusesWhatIsNoReplyOrWouldBeAHugeOne) {
  std::string deep;
  for (int level = 0; level < 100; ++level) deep += "*1\r\n";
  for (const std::string& bytes : std::vector<std::string>{
           "HTTP/1.1 400\r\n", "*2000000000\r\n", deep, "$99999\r\n" + std::string(20'000, 'x')}) {
    redis::detail::Reader reader(10'000);
    reader.feed(bytes);
    EXPECT_THROW(reader.next(), std::exception) << bytes.substr(0, 20);
  }
}

}  // namespace
