// rediss://, against a server that demands TLS.

#include <fibloop/tls/tls.hpp>

#include <filesystem>

#include <common/fibloop/redis/fixture.hpp>

namespace redis_test {
namespace {

class Rediss : public Redis {
 protected:
  Rediss() : Redis("rediss") {}

  /// Names no authority.
  std::string plain_url(std::string_view scheme = "rediss") const {
    return fmt::format("{}://:{}@localhost:{}", scheme, server.password(), server.port());
  }

  /// Each kind of connection must fail, and the server must not have heard a login.
  void expect_refusal(const redis::Client& wary, const std::string& cause) {
    await(client.command("CONFIG", "RESETSTAT"));
    EXPECT_THAT(error_of<redis::ConnectFailed>(wary.command("PING")), HasSubstr(cause));
    EXPECT_THAT(error_of<redis::ConnectFailed>(wary.command("BLPOP", "list", 0)), HasSubstr(cause));
    EXPECT_THAT(error_of<redis::ConnectFailed>(wary.subscribe("news")), HasSubstr(cause));
    EXPECT_THAT(await(client.command("INFO", "commandstats")).text(), Not(HasSubstr("auth")));
  }
};

TEST_F(Rediss, CommandsCallingOffAndSubscriptionsAllWork) {
  const std::string large(1'000'000, '\xff');
  const redis::Subscription news = await(client.subscribe("news"));
  for (int count = 0; count < 3; ++count) await(client.publish("news", large));
  for (int count = 0; count < 3; ++count) EXPECT_TRUE(await(news.receive()).payload == large);

  const auto waiting = client.command("BLPOP", "list", 0);
  ASSERT_TRUE(blocked_clients_become(1));
  client.command("RPUSH", "list", "kept").detach();
  waiting.cancel();
  EXPECT_EQ(await(waiting)[1].text(), "kept");
  EXPECT_EQ(statistic("total_connections_received"), 3);

  ASSERT_TRUE(server.restart());
  EXPECT_THAT(error_of<redis::MessagesMissed>(news.receive()), HasSubstr("subscribed again"));
  EXPECT_EQ(await(client.publish("news", "back")), 1);
}

TEST_F(Rediss, APrivateAuthorityIsNamedInTheUrlOrTheOptions) {
  for (const redis::Client& trusting :
       {redis::Client(plain_url(), {.authority_file = server.certificate()}),
        redis::Client(plain_url() +
                      "/1?ssl_cert_reqs=required&ssl_ca_certs=" + server.certificate())}) {
    EXPECT_EQ(await(trusting.command("PING")).text(), "PONG");
  }
  EXPECT_THAT([&] { redis::Client(plain_url() + "?cacert=missing.pem").address(); },
              testing::ThrowsMessage<tls::Error>(HasSubstr("missing.pem")));
}

TEST_F(Rediss, AServerThatIsNotVerifiedNeverHearsThePassword) {
  expect_refusal(redis::Client(plain_url()), "self-signed");
  expect_refusal(redis::Client(server.url("127.0.0.1")), "mismatch");
}

TEST_F(Rediss, EveryLaterConnectionIsVerifiedToo) {
  const redis::Client wary(server.url("localhost"));
  const redis::Subscription news = await(wary.subscribe("news"));
  const auto other = bench::Database::start("rediss");
  const std::string key = std::filesystem::path(other->certificate()).replace_extension("key");
  await(
      client.command("CONFIG", "SET", "tls-cert-file", other->certificate(), "tls-key-file", key));

  await(client.command("CLIENT", "KILL", "TYPE", "pubsub"));
  EXPECT_THAT(error_of<redis::MessagesMissed>(news.receive()), HasSubstr("TLS handshake"));
  expect_refusal(wary, "TLS handshake");
}

TEST_F(Rediss, AMismatchOfSchemeAndPortOrADemandForOurCertificateIsExplained) {
  EXPECT_THAT(error_of<redis::ConnectFailed>(redis::Client(plain_url("redis")).subscribe("news")),
              HasSubstr("write rediss://"));

  const auto plain = bench::Database::start("redis");
  const redis::Client hasty("rediss://localhost:" + std::to_string(plain->port()),
                            {.connect_limit = 100ms});
  EXPECT_THAT(error_of<redis::ConnectFailed>(hasty.command("PING")), HasSubstr("TLS"));

  await(client.command("CONFIG", "SET", "tls-auth-clients", "yes"));
  const redis::Client anonymous(server.url("localhost"));
  EXPECT_THAT(error_of<redis::ConnectFailed>(anonymous.command("PING")), HasSubstr("certificate"));
}

}  // namespace
}  // namespace redis_test
