// Logging in, and servers that are full, frozen or gone.

#include <csignal>
#include <thread>

#include <common/fibloop/redis/fixture.hpp>

namespace redis_test {
namespace {

TEST_F(Redis, ACommandCancelledWhileConnectingIsNeverSent) {
  client.command("SET", "key", 1).cancel();
  EXPECT_TRUE(await(client.command("GET", "key")).is_nil());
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

}  // namespace
}  // namespace redis_test
