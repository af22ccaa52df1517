// Publish and subscribe.

#include <thread>

#include <common/fibloop/redis/fixture.hpp>
#include <fibloop/testing/explore.hpp>
#include <support/keepalive.hpp>

namespace redis_test {
namespace {

using redis::MessagesMissed;
using redis::Subscription;

std::string next_payload(const Subscription& subscription) {
  return await(subscription.receive()).payload;
}

Promise<std::string> hear_myself(redis::Client client) {
  const Subscription news = co_await client.subscribe("news", std::string("weather"));
  co_await client.publish("weather", 21.5);
  const redis::Message message = co_await news.receive();
  co_return message.channel + ' ' + message.payload + message.pattern;
}

TEST_F(Redis, ASubscriptionIsActiveOnceAwaitedAndEndsWithItsLastCopy) {
  EXPECT_EQ(await(hear_myself(client)), "weather 21.5");
  ASSERT_TRUE(statistic_becomes("pubsub_channels", 0));
  EXPECT_EQ(await(client.publish("weather", "nobody listens")), 0);

  std::optional<Subscription> news = await(redis::Client(server.url()).subscribe("news"));
  EXPECT_EQ(await(client.publish("news", "without its client")), 1);
  EXPECT_EQ(next_payload(*news), "without its client");
  EXPECT_THAT(support::keepalive_seconds_to(server.port()), testing::Each(30));
  const auto waiting = news->receive();
  news.reset();
  EXPECT_THROW(await(waiting), Cancelled);

  const auto unwanted = client.subscribe("news");
  unwanted.cancel();
  EXPECT_THROW(await(unwanted), Cancelled);
  EXPECT_TRUE(statistic_becomes("connected_clients", 1));
}

TEST_F(Redis, MessagesComeInOrderAndUnchangedWithThePatternThatMatched) {
  using namespace std::string_literals;
  const Subscription rooms = await(client.subscribe_to_pattern("room.*", "hall"));
  const std::array payloads{""s, "a\0b\xff\r\n"s, "*3\r\n$7\r\nmessage\r\n"s,
                            std::string(3'000'000, '\n')};
  client.publish("elsewhere", "unheard").detach();
  for (const std::string& payload : payloads) client.publish("room.\0 1"s, payload).detach();
  for (const std::string& payload : payloads) {
    const redis::Message message = await(rooms.receive());
    EXPECT_EQ(message.pattern, "room.*");
    EXPECT_EQ(message.channel, "room.\0 1"s);
    EXPECT_TRUE(message.payload == payload);
  }
}

TEST_F(Redis, AReceiveThatIsCancelledOrLosesARaceTakesNothing) {
  const Subscription news = await(client.subscribe("news"));
  EXPECT_THROW(await(timeout(news.receive(), 1ms)), TimedOut);
  loop.run();  // Nobody waits, so the subscription does not keep it going.

  for (int number = 0; number < 3; ++number) client.publish("news", number).detach();
  EXPECT_EQ(await(race(news.receive(), news.receive())).payload, "0");
  await(race(resolved(redis::Message{}), news.receive()));
  EXPECT_EQ(next_payload(news), "1");
  EXPECT_EQ(next_payload(news), "2");
}

TEST_F(Redis, NoCancellationOfASubscriberLosesAMessage) {
  const auto test = [url = server.url()](Trial& trial) {
    const redis::Client own(url);
    const Subscription left = await(own.subscribe("left"));
    const Subscription right = await(own.subscribe("right"));
    for (const char* channel : {"left", "right", "left", "right"}) await(own.publish(channel, "x"));
    std::map<std::string, int> received;
    await(trial.spawn([&] {
      for (int count = 0; count < 4; ++count) {
        ++received[await(race(left.receive(), right.receive())).channel];
      }
    }));
    const auto held = Loop::current().hold_clock();  // The rest may still be on its way.
    for (int count = received["left"]; count < 2; ++count) await(timeout(left.receive(), 30s));
    for (int count = received["right"]; count < 2; ++count) await(timeout(right.receive(), 30s));
  };
  EXPECT_GT(explore(test, {.rounds = 2}), 10);
}

TEST_F(Redis, AGapIsReportedInItsPlaceOnceTheSubscriptionIsActiveAgain) {
  const Subscription news = await(client.subscribe("news"));
  await(client.publish("news", "before"));
  await(client.command("PING"));  // By now the server has sent the message.
  await(client.command("CLIENT", "KILL", "TYPE", "pubsub"));
  EXPECT_EQ(await(client.publish("news", "missed")), 0);
  EXPECT_EQ(next_payload(news), "before");

  // Receivers that give up, or lose a race, must not take the report with them.
  await(client.command("PING"));  // By now the subscription has seen its connection close.
  Promise<redis::Message>(news.receive()).cancel();
  while (await(client.publish("news", "after")) == 0) continue;
  await(race(resolved(redis::Message{}), news.receive()));
  EXPECT_THAT(error_of<MessagesMissed>(news.receive()), HasSubstr("subscribed again"));
  EXPECT_EQ(next_payload(news), "after");
}

TEST_F(Redis, AnOutageIsReportedAtAPaceAndOnceMoreWhenItIsOver) {
  const Subscription news = await(client.subscribe("news"));
  server.kill();
  const TimePoint start = loop.now();
  EXPECT_THAT(error_of<MessagesMissed>(news.receive()), HasSubstr("refused"));
  EXPECT_THROW(await(client.subscribe("news")), redis::ConnectFailed);

  ASSERT_TRUE(server.restart());
  EXPECT_THAT(error_of<MessagesMissed>(news.receive()), HasSubstr("subscribed again"));
  EXPECT_GE(loop.now() - start, 500ms);
  EXPECT_EQ(await(client.publish("news", "back")), 1);
  EXPECT_EQ(next_payload(news), "back");
}

TEST_F(Redis, ASlowReadersMessagesWaitInTheServerUntilItDropsThemAndThatIsReported) {
  const Subscription news = await(client.subscribe("news"));
  const std::string padding(100'000, ' ');
  int sent = 0;
  int received = 0;
  const auto send = [&] { return await(client.publish("news", std::to_string(sent++) + padding)); };
  const auto receive_all = [&] {
    for (; received < sent; ++received) ASSERT_EQ(std::stoi(next_payload(news)), received);
  };
  while (sent < 70) send();
  receive_all();

  // A client that read without a bound would never be dropped.
  while (send() == 1) ASSERT_LT(sent, 1000);
  EXPECT_THROW(receive_all(), MessagesMissed);
  EXPECT_GT(received, 70);
  await(client.publish("news", "caught up"));
  EXPECT_EQ(next_payload(news), "caught up");
}

TEST_F(Redis, ASubscriptionThatCannotBeHadSaysWhy) {
  EXPECT_THROW(await(client.subscribe()), std::invalid_argument);
  EXPECT_THAT(error_of<std::invalid_argument>(client.command("SUBSCRIBE", "news")),
              HasSubstr("Client::subscribe"));

  await(client.command("ACL", "SETUSER", "ada", "on", ">pass", "+@all", "resetchannels", "&news"));
  const redis::Client ada("redis://ada:pass@" + client.address(), {.max_subscriptions = 1});
  EXPECT_THAT(error_of<redis::Error>(ada.subscribe("news", "secrets")), HasSubstr("NOPERM"));
  const Subscription news = await(ada.subscribe("news"));
  EXPECT_THAT(error_of<std::length_error>(ada.subscribe("news")), HasSubstr("max_subscriptions"));
  std::jthread([&] { EXPECT_THROW(news.receive().detach(), std::logic_error); }).join();
}

}  // namespace
}  // namespace redis_test
