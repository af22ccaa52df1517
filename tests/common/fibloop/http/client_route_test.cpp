// The HTTP client through a proxy, and over a Unix socket.

#include <common/fibloop/http/client_fixture.hpp>

namespace client_tests {
namespace {

class HttpClientAndTinyproxy : public HttpClientAndNginx {
 protected:
  void SetUp() override {
    if (find_program("tinyproxy").empty()) GTEST_SKIP() << "needs tinyproxy-bin";
    HttpClientAndNginx::SetUp();
    if (IsSkipped()) return;
    const std::string settings = certificate->folder / "tinyproxy.conf";
    write_file(
        settings,
        fmt::format("Listen 127.0.0.1\nPort {}\nTimeout 60\nConnectPort {}\nBasicAuth me secret\n",
                    port, secure));
    tinyproxy.emplace(bench::Launch{{"tinyproxy", "-d", "-c", settings}});
    run_until(
        [&] { return tinyproxy->output().find("Accepting connections") != std::string::npos; });
  }

  /// The proxy has a name, whose first address refuses.
  http::Client client_with(std::string_view credentials) const {
    return http::Client({.authority_file = certificate->file,
                         .dns = names.options(),
                         .proxy = fmt::format("http://{}proxy.test:{}", credentials, port)});
  }

  const int port = bench::free_address().port();
  std::optional<bench::Process> tinyproxy;
};

TEST_F(HttpClientAndTinyproxy, HttpAndHttpsGoThroughItAndItsPasswordGoesNoFurther) {
  const Variable no_proxy("no_proxy", "*");
  const http::Client proxied = client_with("me:%73ecret@");
  const http::Response relayed =
      result_of(proxied.get(fmt::format("http://127.0.0.1:{}/credentials", plain)));
  EXPECT_EQ(relayed.body, "[][]");
  EXPECT_THAT(std::string(relayed.headers.get("Via").value_or("")), HasSubstr("tinyproxy"));

  const std::string https = fmt::format("https://127.0.0.1:{}/credentials", secure);
  const http::Response tunnelled = result_of(proxied.get(https));
  EXPECT_EQ(tunnelled.body, "[][]");
  EXPECT_THAT(std::string(tunnelled.headers.get("Server").value_or("")), HasSubstr("nginx"));
  EXPECT_THAT(tinyproxy->output(), HasSubstr(fmt::format("CONNECT 127.0.0.1:{}", secure)));

  const http::Headers by_hand{{"Proxy-Authorization", "Basic bWU6c2VjcmV0"}};
  EXPECT_EQ(result_of(client_with("").fetch({.url = https, .headers = by_hand})).body, "[][]");

  EXPECT_EQ(result_of(client_with("").get(relayed.url)).status, 407);
  EXPECT_THAT(failure_of<http::ClientError>(client_with("").get(https)), HasSubstr("407"));
  EXPECT_THAT(failure_of<http::ClientError>(client_with("me:wrong@").get(https)),
              testing::AllOf(HasSubstr("CONNECT"), testing::Not(HasSubstr("wrong"))));
  const http::Client doubting({.proxy = fmt::format("me:secret@127.0.0.1:{}", port)});
  EXPECT_THAT(failure_of<http::ClientError>(doubting.get(https)), HasSubstr("self-signed"));
}

TEST_F(HttpClient, AProxyGetsTheHostsNameAndNothingThatBelongsInTheTunnel) {
  MockNameServer names;
  Listener listener("0");
  const http::Client proxied({.dns = names.options(), .proxy = listener.address().to_string()});
  const auto response =
      proxied.fetch({.url = "https://me:secret@a.test/path", .headers = {{"Cookie", "a=1"}}});
  RawClient proxy(result_of(listener.accept()));
  EXPECT_THAT(
      proxy.read_through("\r\n\r\n"),
      testing::AllOf(testing::StartsWith("CONNECT a.test:443 "),
                     testing::Not(testing::ContainsRegex("Authorization|Cookie|secret|path"))));
  proxy.send("HTTP/1.1 403 Forbidden\r\nContent-Length: 0\r\n\r\n");
  EXPECT_THAT(failure_of<http::ClientError>(response), HasSubstr("403"));
  names.answer({});
  EXPECT_THAT(names.names_asked, testing::IsEmpty());
}

TEST_F(HttpClient, AProxyThatIsDownIsNotGoneAround) {
  const http::Client proxied({.proxy = "me:secret@" + bench::free_address().to_string()});
  EXPECT_THAT(failure_of<http::ClientError>(proxied.get(here)),
              testing::AllOf(HasSubstr("connect"), testing::Not(HasSubstr("secret"))));
  EXPECT_EQ(handled, 0);
}

TEST_F(HttpClient, ABadRouteIsRefusedWhenTheClientIsMade) {
  const auto refusal_of = [](http::ClientOptions options) -> std::string {
    try {
      const http::Client unused(std::move(options));
    } catch (const std::invalid_argument& error) {
      return error.what();
    }
    return "(no failure)";
  };
  for (const char* proxy : {"socks5://a.test:1", "https://a.test", "http://me:secret#@a.test",
                            "me:1/secret@a.test", "a.test:99999"}) {
    EXPECT_THAT(refusal_of({.proxy = proxy}),
                testing::AllOf(HasSubstr("the proxy must be"), testing::Not(HasSubstr("secret"))))
        << proxy;
  }
  EXPECT_THAT(refusal_of({.proxy = "a.test:1", .unix_socket = "socket"}), HasSubstr("not both"));
  EXPECT_THAT(refusal_of({.unix_socket = std::string(200, 'x')}), HasSubstr("107"));
  EXPECT_THAT(refusal_of({.max_connections_per_host = 0}), HasSubstr("at least 1"));
}

TEST_F(HttpClientAndNginx, AUnixSocketTakesEveryRequestWithNoLookUpAndNoRedirectLeavesIt) {
  const http::Client local(
      {.authority_file = certificate->file, .dns = names.options(), .unix_socket = socket_path()});
  EXPECT_EQ(result_of(local.get("http://app.test/count")).body, "GET app.test 1");
  EXPECT_EQ(result_of(local.get("http://app.test/moved")).body, "GET app.test 3");
  EXPECT_THAT(
      failure_of<http::ClientError>(local.get(fmt::format("http://app.test/away?port={}", plain))),
      HasSubstr("from the Unix socket"));
  EXPECT_THAT(names.names_asked, testing::IsEmpty());
}

TEST_F(HttpClient, AUnixSocketMayBeWrittenAsOurServerGivesItAndAMissingOneIsNamed) {
  const TemporaryFolder folder;
  const std::string path = folder / "socket";
  EXPECT_THAT(failure_of<http::ClientError>(http::Client({.unix_socket = path}).get(here)),
              HasSubstr(path));
  for (const std::string& name : {"unix:" + path, "unix:@" + path}) {
    const http::Client local({.unix_socket = server.listen(name).to_string()});
    EXPECT_EQ(
        result_of(local.get("http://localhost:" + std::to_string(bench::free_address().port())))
            .body,
        "GET ");
  }
}

}  // namespace
}  // namespace client_tests
