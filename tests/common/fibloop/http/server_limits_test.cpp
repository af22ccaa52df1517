// The HTTP server's limits on size, time and memory.

#include <thread>

#include <common/fibloop/http/server_fixture.hpp>

namespace http_tests {
namespace {

TEST_F(HttpServer, EachDefaultLimitHasItsStatusEvenWithInputUnread) {
  const os::Address address = start();
  const std::string most(mebibyte, 'x');
  const std::string chunked = head("POST /", "Transfer-Encoding: chunked\r\n");
  EXPECT_THAT(ask(address, head("GET /", "Long: " + most + "\r\n")), StartsWith("HTTP/1.1 431"));
  EXPECT_THAT(ask(address, head("GET /" + most)), StartsWith("HTTP/1.1 414"));
  EXPECT_THAT(ask(address, head("POST /", "Content-Length: 1048577\r\n") + most),
              StartsWith("HTTP/1.1 413"));
  EXPECT_THAT(ask(address, chunked + "100001\r\nx" + most), StartsWith("HTTP/1.1 413"));
  EXPECT_THAT(ask(address, chunked + "5\r\nabc"), StartsWith("HTTP/1.1 400"));
  EXPECT_THAT(ask(address, "GET / HT"), StartsWith("HTTP/1.1 400"));
  EXPECT_EQ(handled, 0);
  EXPECT_EQ(ask(address, chunked + "100000\r\n" + most + "\r\n0\r\n\r\n").substr(9, 3), "200");
}

TEST_F(HttpServer, ALongHeadThatComesAByteAtATimeIsJudgedAtItsLastByte) {
  start({.max_head = 1000, .read_limit = 1h});
  const auto status_after = [&](const std::string& bytes) {
    auto [near, far] = socket_pair();
    server->serve(std::move(far));
    RawClient client(std::move(near));
    for (const char byte : bytes) {
      client.send({byte});
      await(sleep(0s));
    }
    return client.read_through("\r\n").substr(9, 3);
  };
  const std::string opening = "GET / HTTP/1.0\r\nLong: " + std::string(974, 'x');
  EXPECT_EQ(status_after(opening + "\r\n\r\n"), "200");  // 1000 bytes.
  EXPECT_EQ(status_after(opening + "x\r\n\r"), "431");
  EXPECT_EQ(status_after(opening + "\n\n"), "400");
}

TEST_F(HttpServer, ASenderThatTricklesGets408) {
  const os::Address address = start({.read_limit = 50ms});
  for (const std::string& opening :
       {std::string("GET /"), head("POST /", "Content-Length: 99999\r\n"),
        head("PUT /stream/count", "Content-Length: 99999\r\n")}) {
    RawClient client(address);
    client.send(opening);
    const Handle trickle = loop.every(10ms, [&] { client.stream().write("x"); });
    EXPECT_THAT(client.read_to_end(), StartsWith("HTTP/1.1 408"));
  }
}

TEST_F(HttpServer, AServerThatWasItselfSlowDoesNotBlameAClientWhoseRequestHasArrived) {
  const std::string request = head("POST /a", "Content-Length: 1\r\n") + '!';
  start({.read_limit = 50ms, .idle_limit = 50ms});
  for (const std::size_t early : {std::size_t{0}, std::size_t{5}, request.size() - 1}) {
    auto [near, far] = socket_pair();
    near->try_write(request.substr(0, early));
    server->serve(std::move(far));
    // The server reads the early part in this tick, and is then kept from the rest for too long.
    loop.defer([&] {
      loop.defer([&] {
        near->try_write(request.substr(early));
        std::this_thread::sleep_for(60ms);
      });
    });
    result_of(readable(near->number()));
    EXPECT_THAT(RawClient(std::move(near)).read_through("]"), EndsWith("[/a!]")) << early;
  }
}

TEST_F(HttpServer, AnIdleClientIsClosedAndSoIsOneThatNeverReadsButNotOneThatWaits) {
  const os::Address address = start({.idle_limit = 50ms});
  RawClient waiting(std::make_unique<SocketTransport>(os::Socket::start_connect(address)));
  waiting.send(head("GET /wait"));
  EXPECT_EQ(RawClient(address).read_to_end(), "");
  RawClient deaf(address);
  deaf.send(head("GET /huge"));
  run_until([&] { return made > 0; });
  run_a_while();
  gate.resolve();
  EXPECT_THAT(waiting.read_to_end(), EndsWith("[waited]"));
  result_of(server->shutdown());
  EXPECT_LT(made, 64 * mebibyte);
}

TEST_F(HttpServer, TheRequestAfterAStreamedOneIsHeldToTheLimitAgain) {
  const std::string chunked = "Transfer-Encoding: chunked\r\n";
  const std::string replies =
      ask(start(), head("PUT /stream/echo", chunked) + "3\r\none\r\n0\r\n\r\n" +
                       head("POST /a", chunked) + "100001\r\n" + std::string(mebibyte + 1, 'x'));
  EXPECT_THAT(replies, HasSubstr("one\r\n0\r\n\r\nHTTP/1.1 413"));
  EXPECT_EQ(handled, 1);
}

TEST_F(HttpServer, NothingPilesUpForAClientThatDoesNotReadOrAHandlerThatDoesNot) {
  const os::Address address = start();
  RawClient deaf(address);
  for (int count = 0; count < 200; ++count) deaf.send(head("GET /big"));
  RawClient eager(address);
  eager.send(head("PUT /stream/wait", "Content-Length: 99999999\r\n"));
  eager.stream().write(std::string(15 * mebibyte, 'x'));
  run_a_while();
  EXPECT_LT(handled, 50);
  EXPECT_GT(eager.stream().queued(), 0U);
}

}  // namespace
}  // namespace http_tests
