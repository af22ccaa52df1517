// What the HTTP client sends and refuses, and how a request ends early.

#include <thread>

#include <common/fibloop/http/client_fixture.hpp>

namespace client_tests {
namespace {

TEST_F(HttpClient, MethodsHeadersAndBodiesArriveAsGivenWhateverTheProxyVariablesSay) {
  ::setenv("http_proxy", ("http://" + bench::free_address().to_string()).c_str(), 1);
  const std::string body("a\0b", 3);
  const http::Response echo =
      result_of(client.fetch({.url = here,
                              .method = "PATCH",
                              .headers = {{"Empty", ""}, {"Full", "1"}, {"Content-Length", "99"}},
                              .body = body}));
  ::unsetenv("http_proxy");
  EXPECT_EQ(echo.body, "PATCH " + body);
  EXPECT_EQ(echo.headers.get("Empty"), "");
  EXPECT_EQ(echo.headers.get("Full"), "1");
  EXPECT_EQ(result_of(client.fetch({.url = here, .method = "POST"})).body, "POST ");
}

TEST_F(HttpClient, AUrlGivesTheHostTheTargetAndThePassword) {
  const http::Client proxied({.proxy = address.to_string()});
  const auto host_of = [&](const char* url) {
    return std::string(result_of(proxied.get(url)).headers.get("Host").value_or(""));
  };
  EXPECT_EQ(host_of("http://a.test:80/"), "a.test");
  EXPECT_EQ(host_of("http://a.test:443/"), "a.test:443");
  EXPECT_EQ(host_of("http://[fe80::1%25lo]:81/"), "[fe80::1]:81");
  EXPECT_EQ(
      result_of(client.fetch({.url = here, .headers = {{"host", "b.test"}}})).headers.get("Host"),
      "b.test");
  EXPECT_EQ(result_of(client.get(here + "/target?#a")).body, "/target?");
  EXPECT_EQ(
      result_of(client.get("http://me:p%40ss@" + address.to_string())).headers.get("Authorization"),
      "Basic bWU6cEBzcw==");
}

TEST_F(HttpClient, BadRequestsAreRefusedWithTheCause) {
  for (const std::string& url : {std::string(), std::string("no.scheme/"), here + "/a b",
                                 here + "/\r\nA: b", here + std::string("\0x", 2)}) {
    EXPECT_THAT(failure_of<http::ClientError>(client.get(url)), HasSubstr("not a URL")) << url;
  }
  EXPECT_THAT(failure_of<http::ClientError>(client.fetch({.url = here, .method = "GET /"})),
              HasSubstr("method"));
  EXPECT_EQ(handled, 0);
  EXPECT_THAT(
      failure_of<http::ClientError>(client.get("http://" + bench::free_address().to_string())),
      HasSubstr("connect"));
}

TEST_F(HttpClient, AUsersDotsNeverStepOutOfAFolder) {
  for (const char* dots : {".", ".."}) {
    const std::string encoded = http::percent_encode(dots);
    EXPECT_THAT(failure_of<http::ClientError>(client.get(here + "/target/" + encoded + "/a")),
                HasSubstr("encoded . or .."));
    EXPECT_EQ(result_of(client.get(here + "/target?a=/" + encoded)).body, "/target?a=/" + encoded);
  }
  EXPECT_EQ(handled, 2);
}

TEST_F(HttpClient, AnotherThreadIsToldToUsePost) {
  http::Response download = result_of(client.open({.url = here}));
  std::jthread([&] {
    const auto names_post = testing::ThrowsMessage<std::logic_error>(HasSubstr("post"));
    EXPECT_THAT([&] { client.get(here).detach(); }, names_post);
    EXPECT_THAT([&] { client.open({.url = here}).detach(); }, names_post);
    EXPECT_THAT([&] { download.read().detach(); }, names_post);
  });
}

TEST_F(HttpClient, ADeadlineOrACancellationHangsUp) {
  EXPECT_THROW(result_of(client.fetch({.url = here + "/stall", .limit = 50ms})), TimedOut);
  const auto cancelled = client.get(here + "/wait");
  run_until([&] { return !gates.empty(); });
  cancelled.cancel();
  EXPECT_THROW(result_of(cancelled), Cancelled);
  run_until([&] { return !gates[0].pending(); });
  result_of(server.shutdown());
  loop.run();  // It would not return if anything were left waiting.
}

/// Reads a body in a select loop, whose timer wins many times before any limit passes.
void read_between_ticks(http::BodySource& read) {
  for (int ticks = 0; ticks < 200;) {
    const auto event = await(select(read(), sleep(5ms)));
    if (event.index() == 1) ++ticks;
  }
}

TEST_F(HttpClient, AReadThatKeepsLosingARaceStillReachesItsLimit) {
  http::Response response = result_of(client.open({.url = here + "/stall", .limit = 300ms}));
  EXPECT_THROW(read_between_ticks(response.read), TimedOut);
}

TEST_F(HttpClient, AServersReadThatKeepsLosingARaceStillReachesTheReadLimit) {
  const auto handle = [](http::Request& request) {
    return spawn([&] { return read_between_ticks(request.read), http::Response(); });
  };
  http::Server strict(
      handle, {.read_limit = 50ms, .stream_body_if = [](const auto& /*request*/) { return true; }});
  RawClient silent(strict.listen("0"));
  silent.send("POST / HTTP/1.1\r\nHost: test\r\nContent-Length: 9\r\n\r\nx");
  EXPECT_THAT(silent.read_through("\r\n"), HasSubstr("408"));
}

TEST_F(HttpClient, TheUserAgentIsOursOrTheClientsOrTheRequests) {
  const auto agent = [&](const http::Client& sender, http::Headers headers = {}) {
    const http::Response echo =
        result_of(sender.fetch({.url = here + "/go?to=/", .headers = std::move(headers)}));
    return std::string(echo.headers.get("User-Agent").value_or("(none)"));
  };
  EXPECT_EQ(agent(client, {{"user-agent", "mine/2"}}), "mine/2");
  EXPECT_EQ(agent(client), "fibloop");
  EXPECT_EQ(agent(http::Client({.user_agent = "crawler/1.0"})), "crawler/1.0");
  EXPECT_EQ(agent(http::Client({.user_agent = ""})), "(none)");
  EXPECT_THROW(http::Client({.user_agent = "a\r\nB: c"}), std::invalid_argument);
}

TEST_F(HttpClient, ARequestHasNothingOfTheOneBefore) {
  const std::string url = "http://me:secret@" + address.to_string();
  EXPECT_TRUE(
      result_of(
          client.fetch({.url = url, .method = "POST", .headers = {{"Cookie", "a=1"}}, .body = "x"}))
          .headers.get("Authorization"));
  result_of(client.fetch({.url = url, .method = "HEAD"}));
  const http::Response echo =
      result_of(client.fetch({.url = here, .headers = {{"Range", "bytes=0-"}}}));
  EXPECT_EQ(echo.body, "GET ");
  for (const char* name : {"Authorization", "Cookie", "Accept-Encoding"})
    EXPECT_FALSE(echo.headers.get(name)) << name;
}

}  // namespace
}  // namespace client_tests
