// Requests and responses of the HTTP server, byte for byte.

#include <thread>

#include <common/fibloop/http/server_fixture.hpp>

namespace http_tests {
namespace {

TEST_F(HttpServer, AResponseHasADateATypeAndALength) {
  EXPECT_THAT(ask(start(), head("GET /a")),
              testing::MatchesRegex("HTTP/1.1 200 OK\r\nDate: ..., .. ... 2... ..:..:.. GMT\r\n"
                                    "Content-Type: text/plain; charset=utf-8\r\n"
                                    "Content-Length: 4\r\n\r\n\\[/a]"));
}

TEST_F(HttpServer, PipelinedRequestsKeepTheirOrderInEveryStyleAndAfterAHalfClose) {
  const std::string replies = ask(start(), head("GET /then") + head("GET /a") + head("GET /fiber") +
                                               head("POST /b", "Content-Length: 1\r\n") + "!");
  EXPECT_THAT(replies, testing::ContainsRegex("then].*/a].*/fiber].*/b!]$"));
  EXPECT_EQ(occurrences(replies, "HTTP/1.1 200 OK\r\n"), 4U);
  EXPECT_EQ(occurrences(replies, "HTTP/1.1"), 4U);
}

TEST_F(HttpServer, ARequestHasNothingOfAnotherClients) {
  std::vector<std::string> seen;
  server.emplace([&](http::Request& request) {
    seen.push_back(fmt::format("{} {} {} {}", request.method, request.path,
                               request.headers.get("Cookie").value_or("-"), request.body));
    return http::Response();
  });
  const os::Address address = server->listen("0");
  ask(address, head("POST /first", "Cookie: secret\r\nContent-Length: 4\r\n") + "body");
  ask(address, head("GET /b"));
  EXPECT_THAT(seen, testing::ElementsAre("POST /first secret body", "GET /b - "));
}

TEST_F(HttpServer, FibersThatAnswerAtOnceShareOneWriteHoweverManyClientsATickHas) {
  struct Counted final : Transport {
    Counted(Connection connection, int& count) : below(std::move(connection)), writes(count) {}
    int number() const override { return below->number(); }
    std::optional<std::size_t> try_read(std::span<char> room) override {
      return below->try_read(room);
    }
    std::size_t try_write(std::string_view bytes) override {
      ++writes;
      return below->try_write(bytes);
    }
    Connection below;
    int& writes;
  };
  server.emplace([this](http::Request&) {
    ++handled;
    return spawn([] { return http::Response(); });
  });
  std::string batch;
  for (int added = 0; added < 16; ++added) batch += head("GET /");
  int writes = 0;
  std::vector<Connection> clients;
  for (int added = 0; added < 64; ++added) {
    auto [near, far] = socket_pair();
    server->serve(std::make_unique<Counted>(std::move(near), writes));
    clients.emplace_back(std::move(far))->try_write(batch);
  }
  run_until([&] { return handled == 64 * 16; });
  EXPECT_EQ(writes, 64);
  server.reset();
}

TEST_F(HttpServer, AWaitingHandlerHoldsUpNobodyOnAnyListener) {
  RawClient waiting(start());
  waiting.send(head("GET /wait"));
  EXPECT_THAT(ask(server->listen("0"), head("GET /a")), EndsWith("[/a]"));
  gate.resolve();
  EXPECT_THAT(waiting.read_through("]"), EndsWith("[waited]"));
}

TEST_F(HttpServer, TheConnectionStaysUnlessEitherSideSaysOtherwise) {
  const os::Address address = start();
  for (const std::string& last :
       {head("GET /", "Connection: close\r\n"), head("GET /header?n=Connection&v=close"),
        std::string("GET / HTTP/1.0\r\n\r\n")}) {
    RawClient client(address);
    client.send("GET / HTTP/1.0\r\nConnection: Keep-Alive\r\n\r\n");
    EXPECT_THAT(client.read_through("]"), HasSubstr("Connection: keep-alive"));
    client.send(last + head("GET /never"));
    EXPECT_THAT(client.read_to_end(),
                AllOf(HasSubstr("Connection: close"), Not(HasSubstr("never"))));
  }
}

TEST_F(HttpServer, HeadAndBodilessStatusesSendNoBody) {
  const os::Address address = start();
  EXPECT_THAT(ask(address, head("HEAD /a")), EndsWith("Content-Length: 4\r\n\r\n"));
  EXPECT_THAT(ask(address, head("HEAD /huge")), EndsWith("chunked\r\n\r\n"));
  EXPECT_THAT(ask(address, head("GET /status?n=204")), EndsWith("GMT\r\n\r\n"));
  EXPECT_THAT(ask(address, head("GET /status?n=205")), EndsWith("Content-Length: 0\r\n\r\n"));
  EXPECT_EQ(made, 0U);
}

TEST_F(HttpServer, AHandlersFailureIsA500ThatLeaksNothingAndTheConnectionGoesOn) {
  const os::Address address = start();
  for (const std::string path :
       {"/throw", "/reject", "/status?n=42", "/header?n=A&v=%0D%0Apassword:1"}) {
    logged.clear();
    EXPECT_THAT(ask(address, head("GET " + path) + head("GET /next")),
                AllOf(StartsWith("HTTP/1.1 500"), Not(HasSubstr("password")), EndsWith("[/next]")));
    EXPECT_NE(logged, "") << path;
  }
  EXPECT_THAT(ask(address, head("GET /refuse")), AllOf(HasSubstr("403"), EndsWith("not you\n")));
  EXPECT_THAT(ask(address, head("GET /header?n=Content-Length&v=77")), Not(HasSubstr(": 77")));
}

TEST_F(HttpServer, AnotherThreadIsToldToUsePost) {
  start();
  std::jthread([&] {
    const auto names_post = testing::ThrowsMessage<std::logic_error>(HasSubstr("post"));
    EXPECT_THAT([&] { server->shutdown().detach(); }, names_post);
    EXPECT_THAT([&] { server->serve(socket_pair().first); }, names_post);
    EXPECT_THAT([&] { server->listen("0"); }, names_post);
  });
}

TEST_F(HttpServer, EachRequestHasItsOwnClientsAddress) {
  const os::Address address = start_with([](http::Request& request) {
    return http::Response{.body = std::exchange(request.client, {}).to_string() + ']'};
  });
  std::array clients{RawClient(address), RawClient(address)};
  for (const int turn : {0, 1, 0}) {
    RawClient& client = clients.at(turn);
    const std::string own = client.stream().transport()->socket()->local_address().to_string();
    client.send(head("GET /") + head("GET /"));
    EXPECT_THAT(client.read_through("]"), EndsWith('\n' + own + ']'));
    EXPECT_THAT(client.read_through("]"), EndsWith('\n' + own + ']'));
  }
}

TEST(HttpInteger, IsAllOfTheTextAndFitsItsType) {
  EXPECT_EQ(http::to_integer("-042"), -42);
  for (const char* text : {"", "1x", "1.0", "-1", "256"}) {
    EXPECT_THAT([&] { http::to_integer<std::uint8_t>(text); },
                ThrowsMessage<http::Refusal>(EndsWith("is not a whole number from 0 to 255")));
  }
}

TEST_F(HttpServer, ARefusalCarriesItsHeaders) {
  const os::Address address = start_with([](http::Request&) -> http::Response {
    throw http::Refusal(503, "busy", {{"Retry-After", "7"}});
  });
  EXPECT_THAT(ask(address, head("GET /")),
              AllOf(StartsWith("HTTP/1.1 503"), HasSubstr("\r\nRetry-After: 7\r\n"),
                    EndsWith("\r\n\r\nbusy\n")));
}

class AccessLog : public HttpServer {
 protected:
  const os::Address address =
      start({.read_limit = 200ms, .on_finished = [this](const http::Finished& end) {
               EXPECT_EQ(end.request.client.host(), "127.0.0.1");
               lines.push_back(fmt::format("{} {} {}", end.request.path, end.status,
                                           end.complete ? "whole" : "cut"));
             }});
  std::vector<std::string> lines;
};

TEST_F(AccessLog, HasEveryRequestOnceWithWhatTheClientGot) {
  ask(address, head("GET /a") + head("GET /then") + head("GET /throw") +
                   head("GET /stream/unread") + head("GET /big") + "nonsense\r\n\r\n");
  ask(address, head("POST /large", "Content-Length: 99999999\r\n"));
  ask(address, head("GET /broken"));
  RawClient slow(address);
  slow.send("GET /slow HTTP/1.1\r\n");
  slow.read_to_end();
  EXPECT_THAT(lines,
              testing::ElementsAre("/a 200 whole", "/then 200 whole", "/throw 500 whole",
                                   "/stream/unread 200 whole", "/big 200 whole", " 400 whole",
                                   "/large 413 whole", "/broken 200 cut", " 408 whole"));
}

TEST_F(AccessLog, TheHookMayShutTheServerDown) {
  Promise<> ended;
  http::Server once([](http::Request&) { return http::Response(); },
                    {.read_limit = 50ms, .on_finished = [&](auto&) { ended = once.shutdown(); }});
  RawClient slow(once.listen("0"));
  slow.send("GET / HT");
  EXPECT_THAT(slow.read_to_end(), HasSubstr(" 408 "));
  await(ended);
}

TEST_F(AccessLog, AResponseThatEndsTheServerIsStillSent) {
  Event asked;
  std::optional<http::Server> doomed(std::in_place, [&](http::Request&) {
    asked.set();
    return http::Response{.body = "bye"};
  });
  const Promise<> ended = asked.wait().then([&] { doomed.reset(); });
  RawClient client(doomed->listen("0"));
  client.send(head("GET /quit"));
  EXPECT_THAT(client.read_to_end(), testing::EndsWith("bye"));
}

TEST_F(AccessLog, TellsOfAClientThatLeftBeforeOrDuringItsResponse) {
  for (const std::string path : {"/wait", "/huge"}) {
    RawClient client(address);
    const int before = handled;
    client.send(head("GET " + path));
    run_until([&] { return handled > before; });
    client.stream().close();
    run_until([&] { return std::ssize(lines) == handled; });
  }
  EXPECT_THAT(lines, testing::ElementsAre("/wait 408 whole", "/huge 200 cut"));
}

}  // namespace
}  // namespace http_tests
