// The HTTP client against nginx, and against our own server where a test must steer the peer.

#include <fibloop/http/client.hpp>

#include <openssl/err.h>

#include <deque>
#include <thread>

#include <common/fibloop/dns/mock_server.hpp>
#include <common/fibloop/http/bodies.hpp>
#include <fibloop/http/server.hpp>
#include <fibloop/tls/tls.hpp>

namespace {
using namespace fibloop;
using namespace std::chrono_literals;
using namespace support;
using testing::HasSubstr;

class HttpClientAndNginx : public testing::Test {
 protected:
  void SetUp() override {
    if (find_program("nginx").empty() || find_program("openssl").empty()) {
      GTEST_SKIP() << "needs nginx-light and openssl";
    }
    certificate.emplace("DNS:good.test");
    write_file(certificate->folder / "sparse", "");
    std::filesystem::resize_file(certificate->folder / "sparse", huge_size);
    nginx.emplace(certificate->folder / "", fmt::format(R"(server {{
        listen 127.0.0.1:{}; listen 127.0.0.1:{} ssl; root .; sendfile on;
        ssl_certificate certificate.pem; ssl_certificate_key key.pem;
        location /count {{ return 200 "$request_method $host $connection_requests"; }}
        location /moved {{ return 302 /count; }}
      }})",
                                                        plain, secure));
    names.keep_answering({2, 1});  // The first address refuses.
    client = http::Client({.authority_file = certificate->file, .dns = names.options()});
  }

  std::string url(std::string_view path) const {
    return fmt::format("http://good.test:{}{}", plain, path);
  }

  Loop loop;
  MockNameServer names;
  const int plain = bench::free_address().port();
  const int secure = bench::free_address().port();
  std::optional<Certificate> certificate;
  std::optional<bench::Nginx> nginx;
  http::Client client;
};

TEST_F(HttpClientAndNginx, RequestsShareAConnectionAndFollowRedirects) {
  EXPECT_EQ(result_of(client.get(url("/count"))).body, "GET good.test 1");
  EXPECT_EQ(result_of(client.fetch({.url = url("/count"), .method = "DELETE"})).body,
            "DELETE good.test 2");
  const http::Response head = result_of(client.fetch({.url = url("/sparse"), .method = "HEAD"}));
  EXPECT_EQ(head.headers.get("content-length"), std::to_string(huge_size));
  EXPECT_EQ(result_of(client.get(url("/moved"))).body, "GET good.test 5");
  EXPECT_EQ(result_of(client.get(url("/absent"))).status, 404);
  EXPECT_EQ(result_of(client.get(fmt::format("HTTP://Other.Test.:{}/count", plain))).status, 200);
}

TEST_F(HttpClientAndNginx, HttpsRefusesAWrongNameAndAnUntrustedCertificate) {
  const std::string good = fmt::format("https://good.test:{}/count", secure);
  EXPECT_EQ(result_of(client.get(good)).body, "GET good.test 1");
  EXPECT_THAT(
      failure_of<http::ClientError>(client.get(fmt::format("https://bad.test:{}/", secure))),
      HasSubstr("subject name"));
  EXPECT_THAT(failure_of<http::ClientError>(http::Client({.dns = names.options()}).get(good)),
              HasSubstr("self-signed"));
}

TEST_F(HttpClientAndNginx, AGibibyteStreamsInConstantMemoryButIsTooMuchToFetch) {
  expect_smooth([&] {
    http::Response response = result_of(client.open({.url = url("/sparse")}));
    run_a_while();  // A reader that is late must not make it pile up.
    EXPECT_EQ(result_of(count_bytes(response.read)), huge_size);
  });
  EXPECT_THAT(failure_of<http::ClientError>(client.get(url("/sparse"))), HasSubstr("exceeds"));
}

class HttpClient : public testing::Test {
 protected:
  http::Reply route(http::Request& request) {
    ++handled;
    if (request.path == "/count") {
      return count_bytes(request.read).then([](std::size_t total) {
        return http::Response{.body = std::to_string(total)};
      });
    }
    if (request.path == "/wait") {
      return gates.emplace_back().promise().then([] { return http::Response(); });
    }
    if (request.path == "/stall") {
      return http::Response{.read = [] { return sleep(1h).then([] { return std::string(); }); }};
    }
    if (request.path == "/expectation") return http::Response{.status = 417, .body = "no"};
    if (request.path.starts_with("/target")) return http::Response{.body = request.target};
    if (request.path == "/huge") return http::Response{.read = filler(16 * mebibyte, made)};
    if (request.path == "/go") {
      return http::Response{.status = std::stoi(request.query("status").value_or("302")),
                            .headers = {{"Location", request.query("to").value_or("/go")}}};
    }
    return http::Response{.headers = request.headers, .body = request.method + ' ' + request.body};
  }

  /// What the client makes of these exact bytes from a server.
  Promise<http::Response> answered_with(std::string bytes) {
    Listener listener("0");
    Promise<http::Response> response = client.get("http://" + listener.address().to_string());
    RawClient peer(result_of(listener.accept()));
    peer.read_through("\r\n\r\n");
    peer.send(std::move(bytes));
    return response;
  }

  Loop loop;
  int handled = 0;
  std::size_t made = 0;
  std::vector<Deferred<>> gates;
  http::Server server{[this](http::Request& request) { return route(request); },
                      {.stream_body_if =
                           [](const auto& request) {
                             return request.path == "/count" || request.path == "/expectation";
                           },
                       .half_close_limit = 10ms}};
  const os::Address address = server.listen("0");
  const std::string here = "http://" + address.to_string();
  http::Client client;
};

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

TEST_F(HttpClient, ARedirectToAnotherOriginDropsEveryCredential) {
  const auto headers_after = [&](const std::string& to) {
    return result_of(
               client.fetch({.url = "http://me:secret@" + here.substr(7) + "/go?to=" + to,
                             .headers = {{"Cookie", "a=1"}, {"X-Key", "k"}, {"Accept", "x/y"}}}))
        .headers;
  };
  const http::Headers same = headers_after("/echo");
  EXPECT_TRUE(same.get("Authorization") && same.get("Cookie") && same.get("X-Key"));
  const std::string other = server.listen("0").to_string();
  for (const std::string& to : {"http://" + other, "//" + other}) {
    const http::Headers kept = headers_after(to);
    EXPECT_FALSE(kept.get("Authorization") || kept.get("Cookie") || kept.get("X-Key")) << to;
    EXPECT_EQ(kept.get("Accept"), "x/y");
  }
}

TEST_F(HttpClient, RedirectsAreBoundedStayOnHttpAndKeepTheBodyOnlyIfTheySaySo) {
  EXPECT_EQ(failure_of<http::ClientError>(client.get(here + "/go")), "more than 5 redirects");
  EXPECT_EQ(handled, 6);
  EXPECT_EQ(result_of(http::Client({.max_redirects = 0}).get(here + "/go")).status, 302);
  EXPECT_THAT(failure_of<http::ClientError>(client.get(here + "/go?to=file:///dev/null")),
              HasSubstr("scheme"));
  const auto post = [&](int status) {
    const std::string url = fmt::format("{}/go?to=/&status={}", here, status);
    return result_of(client.fetch({.url = url, .method = "POST", .body = "x"})).body;
  };
  EXPECT_EQ(post(303), "GET ");
  EXPECT_EQ(post(307), "POST x");
}

TEST_F(HttpClient, ALocationWithASpaceOrAnAccentIsFollowed) {
  const std::string to = http::percent_encode("/target/a b/\u00e9?c d");
  EXPECT_EQ(result_of(client.get(here + "/go?to=" + to)).body, "/target/a%20b/%C3%A9?c%20d");
  EXPECT_EQ(result_of(client.get(here + "/target/\u00e9")).body, "/target/%C3%A9");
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

TEST_F(HttpClient, ANameBeyondAsciiIsLookedUpAndSentInItsAsciiForm) {
  MockNameServer names;
  names.keep_answering({1});
  const http::Response echo =
      result_of(http::Client({.dns = names.options()})
                    .get(fmt::format("http://B\u00fccher.test:{}/", address.port())));
  EXPECT_EQ(echo.headers.get("Host"), fmt::format("xn--bcher-kva.test:{}", address.port()));
  EXPECT_THAT(names.names_asked, testing::ElementsAre(HasSubstr("xn--bcher-kva"), testing::_));
  EXPECT_THAT(failure_of<http::ClientError>(client.get("http://\xff.test/")),
              HasSubstr("host name"));
}

TEST_F(HttpClient, ManyFirstRequestsToOneNameShareOneLookUpEvenIfTheFirstIsCancelled) {
  MockNameServer names;
  names.keep_answering({1});
  const http::Client fresh({.dns = names.options()});
  const std::string url = fmt::format("http://a.test:{}/", address.port());
  const auto first = fresh.get(url);
  std::vector<Promise<http::Response>> responses;
  while (responses.size() < 1000) responses.push_back(fresh.get(url));
  first.cancel();
  EXPECT_EQ(result_of(all(std::move(responses))).back().status, 200);
  EXPECT_LE(names.names_asked.size(), 4U);  // IPv4 and IPv6, for the first and for the rest.
}

TEST_F(HttpClient, RequestsShareAFailedLookUpButALaterOneAsksAgain) {
  MockNameServer names;
  names.keep_answering({});
  const http::Client fresh({.dns = names.options()});
  const std::string url = fmt::format("http://a.test:{}/", address.port());
  for (const auto& response : {fresh.get(url), fresh.get(url), fresh.get(url)}) {
    EXPECT_THROW(result_of(response), dns::LookupFailed);
  }
  EXPECT_EQ(names.names_asked.size(), 2U);
  names.keep_answering({1});
  EXPECT_EQ(result_of(fresh.get(url)).status, 200);
}

TEST_F(HttpClient, ASilentFirstAddressIsPassedOverAndNotTriedFirstAgain) {
  const std::uint16_t port = server.listen("127.0.0.3:0").port();
  const std::string first = fmt::format("127.0.0.2:{}", port);
  std::optional<SilentAddress> silent(std::in_place, first);
  MockNameServer names;
  names.keep_answering({2, 3});
  const http::Client fresh({.dns = names.options()});
  const std::string url = fmt::format("http://a.test:{}/", port);
  http::Response unread =
      result_of(fresh.open({.url = url + "stall"}));  // It holds its connection.
  EXPECT_EQ(unread.status, 200);

  silent.reset();
  const Listener never_answers(first);
  EXPECT_EQ(result_of(fresh.get(url)).status, 200);
}

TEST_F(HttpClient, APutThatGets417IsSentOnce) {
  const http::Response response = result_of(client.fetch({.url = here + "/expectation",
                                                          .method = "PUT",
                                                          .headers = {{"Expect", "100-continue"}},
                                                          .body = "x"}));
  EXPECT_EQ(response.status, 417);
  EXPECT_EQ(response.body, "no");
  EXPECT_EQ(handled, 1);
}

TEST_F(HttpClient, ARequestThatFailsWaitsForItsBodysSourceToUnwind) {
  for (const auto method : {&http::Client::fetch, &http::Client::open}) {
    bool asked = false;
    bool unwound = false;
    const auto source = [&] {
      asked = true;
      return sleep(1h).then([] { return std::string(); }).finally([&] {
        return sleep(10ms).then([&] { unwound = true; });
      });
    };
    const auto response = (client.*method)({.url = here, .method = "PUT", .read = source});
    run_until([&] { return asked; });
    response.cancel();
    EXPECT_THROW(result_of(response), Cancelled);
    EXPECT_TRUE(unwound);
  }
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

TEST_F(HttpClient, ATimerTicksThroughASlowLookUpWhichCanBeCancelled) {
  MockNameServer silent;
  const Heartbeat heartbeat;
  const auto response = http::Client({.dns = silent.options()}).get("http://slow.test/");
  run_until([&] { return heartbeat.beats() >= 10; });
  response.cancel();
  EXPECT_THROW(result_of(response), Cancelled);
}

TEST_F(HttpClient, RequestsPastTheConnectionLimitWaitAndPastTheRequestLimitAreRefused) {
  const http::Client narrow({.max_connections_per_host = 2, .max_requests = 3});
  const std::vector responses{narrow.get(here + "/wait"), narrow.get(here + "/wait"),
                              narrow.get(here)};
  EXPECT_THAT(failure_of<http::ClientError>(narrow.get(here)), HasSubstr("in flight"));
  run_until([&] { return handled >= 2; });
  run_a_while();
  EXPECT_EQ(handled, 2);
  for (Deferred<>& gate : gates) gate.resolve();
  EXPECT_EQ(result_of(responses[2]).body, "GET ");
}

TEST_F(HttpClient, ARequestCountsDuringItsLookUpAndNoLongerOnceItHasEnded) {
  const MockNameServer silent;
  const http::Client narrow({.max_requests = 1, .dns = silent.options()});
  const auto looking_up = narrow.get("http://slow.test/");
  run_a_while();
  EXPECT_THAT(failure_of<http::ClientError>(narrow.get(here)), HasSubstr("in flight"));
  looking_up.cancel();
  EXPECT_THROW(result_of(looking_up), Cancelled);

  http::Response kept = result_of(narrow.open({.url = here + "/go?to=/"}));
  EXPECT_EQ(result_of(count_bytes(kept.read)), 4U);
  EXPECT_EQ(result_of(narrow.get(here)).status, 200);
}

TEST_F(HttpClient, PastTheLimitOnIdleConnectionsTheOldestCloses) {
  const http::Client narrow({.max_connections_per_host = 1});
  std::deque<Listener> hosts;  // Kept, so that no two get the same port.
  std::deque<RawClient> peers;
  while (peers.size() < 5) {
    const auto response = narrow.get("http://" + hosts.emplace_back("0").address().to_string());
    peers.emplace_back(result_of(hosts.back().accept())).read_through("\r\n\r\n");
    peers.back().send("HTTP/1.1 204 No Content\r\n\r\n");
    result_of(response);
    await(sleep(2ms));  // libcurl tells their ages in milliseconds.
  }
  EXPECT_EQ(peers[0].read_to_end(), "");
  const auto again = narrow.get("http://" + hosts[1].address().to_string());
  EXPECT_THAT(peers[1].read_through("\r\n\r\n"), HasSubstr("GET /"));
  again.cancel();
}

TEST_F(HttpClient, ADownloadCanFeedAnUploadAndAFailingSourceFailsTheRequest) {
  http::Response download = result_of(client.open({.url = here + "/huge"}));
  http::ClientRequest upload{
      .url = here + "/count", .method = "POST", .read = std::move(download.read)};
  EXPECT_EQ(result_of(client.fetch(std::move(upload))).body, std::to_string(16 * mebibyte));
  const auto failing = [] { return rejected<std::string>(std::range_error("the disk")); };
  EXPECT_EQ(
      failure_of<std::range_error>(client.fetch({.url = here, .method = "PUT", .read = failing})),
      "the disk");
}

TEST_F(HttpClient, WhenAKeptConnectionEndsUnansweredAGetIsSentAgainButNeverAPost) {
  Listener listener("0");
  const std::string url = "http://" + listener.address().to_string();
  const auto answer_on_a_new_connection = [&](const Promise<http::Response>& response) {
    RawClient peer(result_of(listener.accept()));
    peer.read_through("\r\n\r\n");
    peer.send("HTTP/1.1 204 No Content\r\n\r\n");
    EXPECT_EQ(result_of(response).status, 204);
    return peer;
  };
  const auto hang_up_on = [&](RawClient& peer, const std::string& method) {
    auto response = client.fetch({.url = url, .method = method, .limit = patience});
    peer.read_through("\r\n\r\n");
    peer.stream().close();
    return response;
  };
  RawClient first = answer_on_a_new_connection(client.get(url));
  RawClient second = answer_on_a_new_connection(hang_up_on(first, "GET"));
  EXPECT_THAT(failure_of<http::ClientError>(hang_up_on(second, "POST")),
              HasSubstr("may have taken effect"));
}

TEST_F(HttpClient, AResponseThatIsCutShortOrMalformedIsAnError) {
  const std::string ok = "HTTP/1.1 200 OK\r\n";
  std::string many_fields;
  for (int count = 0; count < 100; ++count) many_fields += "A: " + std::string(1000, 'x') + "\r\n";
  for (const std::string& bytes : {ok + "Content-Length: 9\r\n\r\nabc", ok + "A: b\r\n",
                                   ok + "Transfer-Encoding: chunked\r\n\r\n1\r\na\r\n",
                                   ok + many_fields + "\r\n", std::string("hello\n")}) {
    EXPECT_THROW(result_of(answered_with(bytes)), http::ClientError) << bytes.substr(0, 60);
  }
  EXPECT_EQ(result_of(answered_with("HTTP/1.1 103 Hints\r\n\r\n" + ok + "\r\nall")).body, "all");
}

/// Sets or removes an environment variable while it lasts.
class Variable {
 public:
  Variable(const char* name, const std::optional<std::string>& value) : name_(name) {
    if (const char* const earlier = std::getenv(name)) earlier_ = earlier;
    assign(value);
  }
  ~Variable() { assign(earlier_); }

 private:
  void assign(const std::optional<std::string>& value) {
    value ? ::setenv(name_, value->c_str(), 1) : ::unsetenv(name_);
  }

  const char* name_;
  std::optional<std::string> earlier_;
};

/// An https server whose certificate an intermediate authority has signed, and a root that one's.
class BothTlsClients : public testing::Test {
 protected:
  void SetUp() override {
    if (find_program("openssl").empty()) GTEST_SKIP() << "needs openssl";
    issue("root", "");
    issue("middle", "root");
    issue("server", "middle");
    write_file(folder / "chain", read_file(folder / "server") + read_file(folder / "middle"));
    const tls::Identity identity(folder / "chain", folder / "server.key");
    address = server.listen(Listener("0"), [identity](Connection client) {
      return tls::accept(std::move(client), identity);
    });
  }

  void issue(const std::string& name, const std::string& signer) const {
    std::vector<std::string> command{"openssl",
                                     "req",
                                     "-x509",
                                     "-newkey",
                                     "ec",
                                     "-pkeyopt",
                                     "ec_paramgen_curve:P-256",
                                     "-nodes",
                                     "-subj",
                                     "/O=" + name,
                                     "-addext",
                                     "subjectAltName=IP:127.0.0.1",
                                     "-out",
                                     folder / name,
                                     "-keyout",
                                     folder / (name + ".key")};
    if (!signer.empty()) {
      command.insert(command.end(), {"-CA", folder / signer, "-CAkey", folder / (signer + ".key")});
    }
    output_of(command);
  }

  std::string url() const { return "https://" + address->to_string(); }

  /// How many of the two clients get through.
  int accepted_by(const std::string& authority_file = "") const {
    const tls::Trust trust = authority_file.empty() ? tls::Trust() : tls::Trust(authority_file);
    const auto succeeds = [](auto promise) {
      return outcome_of([&] { result_of(std::move(promise)); }).ok() ? 1 : 0;
    };
    return succeeds(tls::connect(result_of(connect(*address)), "127.0.0.1", trust)) +
           succeeds(http::Client({.authority_file = authority_file}).get(url()));
  }

  Loop loop;
  TemporaryFolder folder;
  http::Server server{[](http::Request& request) -> http::Reply {
    if (request.path == "/") return http::Response();
    return sleep(1h).then([] { return http::Response(); });
  }};
  std::optional<os::Address> address;
};

TEST_F(BothTlsClients, TrustTheSameCertificates) {
  const Variable no_file("SSL_CERT_FILE", std::nullopt);
  const Variable no_folder("SSL_CERT_DIR", std::nullopt);
  EXPECT_EQ(accepted_by(), 0);
  for (const char* name : {"root", "middle", "server"})
    EXPECT_EQ(accepted_by(folder / name), 2) << name;
  {
    const Variable file("SSL_CERT_FILE", folder / "root");
    EXPECT_EQ(accepted_by(), 2);
    const Certificate other("DNS:other.test");
    EXPECT_EQ(accepted_by(other.file), 0);
  }
  write_file(folder / "trusted/root.pem", read_file(folder / "root"));
  output_of({"openssl", "rehash", folder / "trusted"});
  const Variable trusted("SSL_CERT_DIR", folder / "trusted");
  EXPECT_EQ(accepted_by(), 2);

  const Variable absent("SSL_CERT_FILE", folder / "absent");
  EXPECT_THAT(failure_of<http::ClientError>(http::Client().get(url())), HasSubstr("absent"));
}

TEST_F(BothTlsClients, LibcurlLeavesNoErrorInOpenSslsQueue) {
  // Our own server would empty the queue, so the peer is one that does not speak TLS.
  Listener listener("0");
  const http::Client client({.authority_file = folder / "root"});
  const auto refused = client.get("https://" + listener.address().to_string());
  RawClient peer(result_of(listener.accept()));
  peer.send("HTTP/1.1 400 Bad Request\r\n\r\n");
  EXPECT_THROW(result_of(refused), http::ClientError);
  EXPECT_EQ(::ERR_peek_error(), 0U);

  const auto cancelled = client.get("https://" + listener.address().to_string());
  RawClient silent(result_of(listener.accept()));
  silent.read_through("\x16");  // The handshake has begun.
  cancelled.cancel();
  EXPECT_THROW(result_of(cancelled), Cancelled);
  EXPECT_EQ(::ERR_peek_error(), 0U);
}

}  // namespace
