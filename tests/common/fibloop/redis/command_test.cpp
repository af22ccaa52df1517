// Commands and their replies.

#include <thread>

#include <common/fibloop/redis/fixture.hpp>

namespace redis_test {
namespace {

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

TEST_F(Redis, AnotherThreadIsRefusedAtOnceAndToldToPost) {
  std::jthread([&] {
    const Loop own_loop;
    EXPECT_THAT([&] { client.command("PING").detach(); },
                testing::ThrowsMessage<std::logic_error>(HasSubstr("post")));
  }).join();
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

}  // namespace
}  // namespace redis_test
