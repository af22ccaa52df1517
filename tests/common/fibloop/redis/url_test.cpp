// What a URL can say, Unix sockets included.

#include <common/fibloop/redis/fixture.hpp>

namespace redis_test {
namespace {

TEST_F(Redis, TheUrlChoosesTheUserAndTheDatabase) {
  await(client.command("ACL", "SETUSER", "ada", "on", ">p@ss/", "+@all", "~*"));
  const redis::Client other("redis://ada:p@ss%2F@" + client.address() + "/3");
  await(other.command("SET", "key", 1));
  EXPECT_EQ(await(other.command("ACL", "WHOAMI")).text(), "ada");

  const redis::Client lost(server.url() + "/99");
  EXPECT_THROW(await(lost.command("SET", "key", 1)), redis::ConnectFailed);
  EXPECT_TRUE(await(client.command("GET", "key")).is_nil());
}

TEST_F(Redis, AUnixSocketCanBeWrittenAsForOtherClients) {
  const std::string path = server.socket_path();
  await(redis::Client(server.url() + "?db=2").command("SET", "key", "in two"));
  for (const char* form :
       {"unix://:{1}@{0}?db=2", "unix://default:{1}@{0}?db=2", "unix:{0}?database=2&password={1}",
        "redis+unix://{0}?db=2&pass={1}", "redis+socket://:{1}@{0}?virtual_host=2",
        "redis-socket://:{1}@{0}?database=2", "redis://:{1}@{0}?db=2",
        " {0}?db=2&username=default&password={1}\n"}) {
    const redis::Client local(fmt::format(fmt::runtime(form), path, server.password()));
    EXPECT_EQ(local.address(), "unix:" + path);
    EXPECT_EQ(await(local.command("GET", "key")).text(), "in two") << form;
  }

  const redis::Client local(path, {.password = server.password()});
  const redis::Subscription news = await(local.subscribe("news"));
  await(local.publish("news", "near"));
  EXPECT_EQ(await(news.receive()).payload, "near");
  const auto waiting = local.command("BLPOP", "list", 0);
  ASSERT_TRUE(blocked_clients_become(1));
  waiting.cancel();
  EXPECT_THROW(await(waiting), Cancelled);
  EXPECT_THAT(error_of<redis::ConnectFailed>(redis::Client(path + "2").subscribe("news")),
              testing::AllOf(HasSubstr(path + "2"), HasSubstr("No such file")));
}

TEST(RedisUrl, ABadOneIsRefusedWithoutQuotingIt) {
  for (const auto& [url, cause] : std::vector<std::pair<std::string, std::string>>{
           {"host:6379", "scheme"},
           {"http://:secret@host", "the form is"},
           {"redis://secret@host", "after a colon"},
           {"redis://:secret@host/db", "must be a number"},
           {"redis://host:secret", "port"},
           {"redis://:secret@one,two", "the form is"},
           {"redis://host?secret", "takes only"},
           {"redis://:secret@host/1?db=2", "contradicts"},
           {"redis://:secret@host?cacert=ca.pem", "only rediss://"},
           {"rediss://:secret@host?ssl_cert_reqs=none", "always verified"},
           {"unix://:secret@run/redis.sock", "starts at the root"},
           {"unix://:secret@", "starts at the root"},
           {"unix://:secret@/" + std::string(200, 'x'), "107"}}) {
    EXPECT_THAT([&] { redis::Client{url}; },
                testing::ThrowsMessage<std::invalid_argument>(
                    testing::AllOf(HasSubstr(cause), Not(HasSubstr("secret")))));
  }
  EXPECT_THROW(redis::Client("redis://host", {.authority_file = "ca.pem"}), std::invalid_argument);
  EXPECT_EQ(redis::Client("redis://:secret@[::1]/").address(), "[::1]:6379");
}

}  // namespace
}  // namespace redis_test
