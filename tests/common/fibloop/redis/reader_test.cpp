// From bytes to replies.

#include <fibloop/redis/detail/reader.hpp>

#include <common/fibloop/redis/fixture.hpp>

namespace redis_test {
namespace {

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

TEST(RedisReader, NothingOfOneReplyShowsInTheNext) {
  redis::detail::Reader reader(1000);
  reader.feed("*3\r\n+long\r\n+b\r\n+c\r\n*2\r\n+a\r\n$-1\r\n*-1\r\n-ERR no\r\n:7\r\n");
  EXPECT_EQ(reader.next()->value->items().size(), 3);
  const Reply shorter = *reader.next()->value;
  EXPECT_EQ(shorter.items().size(), 2);
  EXPECT_EQ(shorter[0].text(), "a");
  EXPECT_TRUE(shorter[1].is_nil());
  EXPECT_TRUE(reader.next()->value->is_nil());
  EXPECT_FALSE(reader.next()->ok());
  EXPECT_EQ(reader.next()->take().integer(), 7);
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
}  // namespace redis_test
