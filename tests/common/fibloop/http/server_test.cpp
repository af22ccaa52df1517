// The HTTP server, byte for byte and against curl.

#include <fibloop/http/server.hpp>

#include <thread>

#include <common/fibloop/http/bodies.hpp>

namespace {
using namespace fibloop;
using namespace std::chrono_literals;
using namespace support;
using testing::AllOf;
using testing::EndsWith;
using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

std::string head(std::string_view line, std::string_view fields = "") {
  return fmt::format("{} HTTP/1.1\r\nHost: test\r\n{}\r\n", line, fields);
}

class HttpServer : public testing::Test {
 protected:
  HttpServer() {
    on_unobserved_error([this](std::exception_ptr error) { logged += message_of(error); });
  }
  ~HttpServer() override { on_unobserved_error({}); }

  os::Address start(http::ServerOptions options = {}) {
    options.stream_body_if = [](const http::Request& request) {
      return request.path.starts_with("/stream");
    };
    return server
        .emplace([this](http::Request& request) { return route(request); }, std::move(options))
        .listen("0");
  }

  http::Reply route(http::Request& request) {
    ++handled;
    const std::string& path = request.path;
    if (path == "/throw") throw std::runtime_error("the password");
    if (path == "/reject") return rejected<http::Response>(std::runtime_error("the password"));
    if (path == "/refuse") throw http::Refusal(403, "not you");
    if (path == "/status")
      return http::Response{.status = std::stoi(*request.query("n")), .body = "x"};
    if (path == "/header")
      return http::Response{.headers = {{*request.query("n"), *request.query("v")}}};
    if (path == "/then") return sleep(5ms).then([] { return http::Response{.body = "[then]"}; });
    if (path == "/fiber") {
      return spawn([&request] {
        await(sleep(1ms));
        return http::Response{.body = '[' + request.path + ']'};
      });
    }
    if (path == "/wait") return wait_for_gate(request);
    if (path == "/big") return http::Response{.body = std::string(mebibyte, 'x')};
    if (path == "/huge") return http::Response{.read = filler(huge_size, made)};
    if (path == "/broken") {
      return http::Response{.read = [calls = 0]() mutable {
        if (++calls > 1) throw std::runtime_error("the disk");
        return resolved<std::string>("part");
      }};
    }
    if (path == "/stream/echo") return http::Response{.read = std::move(request.read)};
    if (path == "/stream/unread") return http::Response{.read = filler(mebibyte / 16, made)};
    if (path == "/pause") return http::Response{.read = pause_after_a_part()};
    if (path == "/slow-to-end") return end_slowly();
    if (path == "/stream/wait") return wait_for_gate(request);
    if (path == "/stream/count") {
      return count_bytes(request.read).then([](std::size_t total) {
        return http::Response{.body = std::to_string(total)};
      });
    }
    return http::Response{.body = '[' + path + request.body + ']'};
  }

  Promise<http::Response> wait_for_gate(const http::Request& request) {
    const os::ScopeExit leave([&] { unwound = request.path; });
    co_await gate.promise();
    co_return http::Response{.body = "[waited]"};
  }

  /// A body that gives "part", and then what the gate does: its end, or its error.
  http::BodySource pause_after_a_part() {
    return [this, calls = 0]() mutable {
      if (++calls == 1) return resolved<std::string>("part");
      return gate.promise().then([] { return std::string(); });
    };
  }

  Promise<http::Response> end_slowly() {
    return sleep(1h).then([] { return http::Response(); }).finally([this] {
      return gate.promise();
    });
  }

  /// Sends the bytes, half-closes, and returns all that comes back.
  static std::string ask(const os::Address& address, const std::string& bytes) {
    RawClient client(address);
    client.send(bytes);
    client.stream().end_output();
    return client.read_to_end();
  }

  std::string logged;
  std::string unwound;
  int handled = 0;
  std::size_t made = 0;
  Loop loop;
  Deferred<> gate;
  std::optional<http::Server> server;
};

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

TEST_F(HttpServer, ContinueIsSentOnlyForABodyThatIsWanted) {
  const os::Address address = start({.max_body = 5});
  const std::string expect = "Expect: 100-continue\r\nContent-Length: ";
  for (const std::string path : {"/a", "/stream/echo"}) {
    RawClient client(address);
    client.send(head("POST " + path, expect + "3\r\n"));
    EXPECT_EQ(client.read_through("\r\n\r\n"), "HTTP/1.1 100 Continue\r\n\r\n");
    client.send("abc");
    EXPECT_THAT(client.read_through("abc"), AllOf(StartsWith("HTTP/1.1 200"), EndsWith("abc")));
  }
  EXPECT_THAT(ask(address, head("POST /a", expect + "6\r\n")), StartsWith("HTTP/1.1 413"));
  EXPECT_THAT(ask(address, head("POST /stream/ignore", expect + "6\r\n")),
              AllOf(StartsWith("HTTP/1.1 200"), HasSubstr("Connection: close")));
}

TEST_F(HttpServer, AStreamedBodyIsEchoedAsItComes) {
  RawClient client(start());
  client.send(head("PUT /stream/echo", "Transfer-Encoding: chunked\r\n") + "3\r\none\r\n");
  EXPECT_THAT(client.read_through("one\r\n"), EndsWith("chunked\r\n\r\n3\r\none\r\n"));
  client.send("0\r\n\r\n" + head("GET /next"));
  EXPECT_THAT(client.read_through("]"), AllOf(StartsWith("0\r\n\r\nHTTP"), EndsWith("[/next]")));
}

TEST_F(HttpServer, TheRequestAfterAStreamedOneIsHeldToTheLimitAgain) {
  const std::string chunked = "Transfer-Encoding: chunked\r\n";
  const std::string replies =
      ask(start(), head("PUT /stream/echo", chunked) + "3\r\none\r\n0\r\n\r\n" +
                       head("POST /a", chunked) + "100001\r\n" + std::string(mebibyte + 1, 'x'));
  EXPECT_THAT(replies, HasSubstr("one\r\n0\r\n\r\nHTTP/1.1 413"));
  EXPECT_EQ(handled, 1);
}

TEST_F(HttpServer, AResponseThatDidNotSayCloseKeepsTheConnectionThoughTheRequestWasNotRead) {
  RawClient client(start());
  client.send(head("PUT /stream/unread", "Content-Length: 6\r\n") + "abc");
  EXPECT_THAT(client.read_through("\r\n0\r\n\r\n"), Not(HasSubstr("Connection: close")));
  client.send("def" + head("GET /next"));
  EXPECT_THAT(client.read_through("]"), EndsWith("[/next]"));
}

TEST_F(HttpServer, AClientThatHasHalfClosedGetsNoByteThatTheHandlerDidNotGive) {
  RawClient client(start({.half_close_limit = 1h}));
  client.send(head("GET /pause"));
  client.stream().end_output();
  client.read_through("part\r\n");
  run_a_while();
  gate.reject(std::runtime_error("the disk"));
  EXPECT_EQ(client.read_to_end(), "");  // Even a "0" would pass for the last chunk.
}

// Each of these clients has read all that came, so its close is a plain end of output, with no
// reset.
TEST_F(HttpServer, AStreamThatPausesIsCancelledSoonAfterItsClientHasClosed) {
  const os::Address address = start();
  std::vector<Deferred<>> gates;
  for (const std::string& request : {std::string("GET /pause HTTP/1.0\r\n\r\n"), head("GET /pause"),
                                     head("GET /pause") + std::string(40'000, 'x')}) {
    RawClient client(address);
    client.send(request);
    client.read_through("part");
    client.stream().close();
    gates.push_back(std::exchange(gate, {}));
  }
  run_until([&] { return std::ranges::none_of(gates, &Deferred<>::pending); });
  result_of(server->shutdown());
}

TEST_F(HttpServer, AStreamBehindNginxIsCancelledWhenTheProxysClientLeaves) {
  if (find_program("nginx").empty()) GTEST_SKIP() << "needs nginx-light";
  const os::Address address = start({.half_close_limit = 10ms});
  const os::Address front = bench::free_address();
  const TemporaryFolder folder;
  const bench::Nginx proxy(
      folder / "", fmt::format("server {{ listen {}; location / {{ proxy_pass http://{}; }} }}",
                               front.to_string(), address.to_string()));
  RawClient client(front);
  client.send(head("GET /pause"));
  run_until([&] { return handled == 1; });
  run_a_while();  // So that nginx has read the part.
  client.stream().close();
  run_until([&] { return !gate.pending(); });
}

TEST_F(HttpServer, AHalfClosedClientWhoseHandlerIsTooSlowIsToldSo) {
  EXPECT_THAT(
      ask(start({.half_close_limit = 10ms}), head("GET /wait")),
      AllOf(StartsWith("HTTP/1.1 408"), HasSubstr("Connection: close"), HasSubstr("ended")));
  run_until([&] { return unwound == "/wait"; });
}

TEST_F(HttpServer, ABodyThatFailsHalfwayNeverLooksWhole) {
  const os::Address address = start();
  EXPECT_THAT(ask(address, head("GET /broken")), EndsWith("4\r\npart\r\n"));
  EXPECT_EQ(logged, "the disk");
  EXPECT_THROW(ask(address, "GET /broken HTTP/1.0\r\n\r\n"), std::system_error);
  EXPECT_THAT(ask(address, head("PUT /stream/count", "Content-Length: 9\r\n") + "abc"),
              StartsWith("HTTP/1.1 400"));
}

TEST_F(HttpServer, AnHttp10StreamEndsPlainlyOnlyIfItIsWhole) {
  const os::Address address = start();
  EXPECT_THAT(ask(address, "GET /stream/unread HTTP/1.0\r\n\r\n"),
              EndsWith(std::string(mebibyte / 16, 'x')));
  RawClient client(address);
  client.send("GET /pause HTTP/1.0\r\n\r\n");
  client.read_through("part");
  server.reset();
  EXPECT_THROW(client.read_to_end(), std::system_error);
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

TEST_F(HttpServer, AHandlerIsCancelledWhenItsClientLeavesOrItsServerIsDestroyed) {
  const os::Address address = start({.half_close_limit = 10ms});
  for (const bool client_leaves : {true, false}) {
    gate = {};
    handled = 0;
    unwound.clear();
    RawClient client(address);
    client.send(head("GET /wait"));
    run_until([&] { return handled == 1; });
    client_leaves ? client.stream().close() : server.reset();
    run_until([&] { return unwound == "/wait"; });
    EXPECT_FALSE(gate.pending());
  }
}

TEST_F(HttpServer, ShutdownAnswersWhatHasArrivedAndClosesTheRest) {
  const os::Address address = start();
  RawClient idle(address);
  RawClient busy(address);
  busy.send(head("GET /wait") + head("GET /behind"));
  run_until([&] { return handled == 1; });
  const Promise<> drained = server->shutdown();
  EXPECT_EQ(idle.read_to_end(), "");
  EXPECT_THROW(RawClient{address}, std::system_error);
  EXPECT_TRUE(drained.pending());
  gate.resolve();
  EXPECT_THAT(busy.read_to_end(), AllOf(HasSubstr("[waited]"), EndsWith("close\r\n\r\n[/behind]")));
  result_of(drained);
}

TEST_F(HttpServer, ShutdownAnswersARequestThatIsStillUnreadInTheKernel) {
  RawClient client(start());
  client.send(head("GET /wait"));
  run_until([&] { return handled == 1; });
  client.stream().write(head("GET /behind"));
  client.stream().flush();
  const Promise<> drained = server->shutdown();
  gate.resolve();
  EXPECT_THAT(client.read_to_end(), EndsWith("close\r\n\r\n[/behind]"));
  result_of(drained);
}

TEST_F(HttpServer, ShutdownAnswersClientsThatAreStillInTheBacklogEvenWithNoRoomForThem) {
  start();
  const os::Address address = server->listen(Listener("0", {.max_connections = 1}));
  std::array clients{bench::Connection(address), bench::Connection(address)};
  for (bench::Connection& client : clients) client.send(head("GET /early"));
  result_of(all(server->shutdown(), server->shutdown()));  // The loop runs only from here.
  for (bench::Connection& client : clients) {
    EXPECT_EQ(client.read_line(patience), "HTTP/1.1 200 OK\r");
  }
}

TEST_F(HttpServer, ShutdownWaitsForTheCleanUpOfAHandlerWhoseClientHasLeft) {
  EXPECT_THAT(ask(start({.half_close_limit = 10ms}), head("GET /slow-to-end")), HasSubstr("408"));
  const Promise<> drained = server->shutdown();
  run_a_while();
  EXPECT_TRUE(drained.pending());
  gate.resolve();
  result_of(drained);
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

TEST_F(HttpServer, CurlMovesAGibibyteEachWayInConstantMemoryWhileATimerTicks) {
  if (find_program("curl").empty()) GTEST_SKIP() << "needs curl";
  const std::string url = "http://" + start().to_string();
  const TemporaryFolder folder;
  write_file(folder / "sparse", "");
  std::filesystem::resize_file(folder / "sparse", huge_size);
  expect_smooth([&] {
    EXPECT_EQ(output_of({"curl", "-q", "-sS", "--noproxy", "*", "-o", "/dev/null", "-w",
                         "%{size_download}", url + "/huge"}),
              std::to_string(huge_size));
    EXPECT_EQ(output_of({"curl", "-q", "-sS", "--noproxy", "*", "-T", folder / "sparse",
                         url + "/stream/count"}),
              std::to_string(huge_size));
  });
}

}  // namespace
