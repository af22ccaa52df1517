// How the HTTP server ends its work: when a client leaves, and when it shuts down.

#include <common/fibloop/http/server_fixture.hpp>
#include <fibloop/testing/explore.hpp>

namespace http_tests {
namespace {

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

TEST_F(HttpServer, AClientThatAlwaysHasAnotherRequestWaitingCannotPutOffTheShutdown) {
  std::optional<RawClient> client;
  client.emplace(start_with([&](http::Request& /*request*/) {
    if (++handled < 100) client->stream().write(head("GET /"));
    return sleep(1ms).then([] { return http::Response{.body = "[done]"}; });
  }));
  client->send(head("GET /") + head("GET /"));
  run_until([&] { return handled > 0; });
  const int before = handled;
  const Promise<> drained = server->shutdown();
  const std::string responses = client->read_to_end();
  EXPECT_THAT(responses, EndsWith("close\r\n\r\n[done]"));
  EXPECT_EQ(std::ranges::count(responses, '['), handled);
  EXPECT_LE(handled, before + 3);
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

TEST_F(HttpServer, ShutdownSaysSoIfAClientDidNotTakeItsResponse) {
  RawClient deaf(start({.idle_limit = 200ms}));
  deaf.send(head("GET /huge"));
  run_until([&] { return made > 0; });
  EXPECT_THAT(failure_of<TimedOut>(server->shutdown()), HasSubstr("1 of its clients did not take"));
}

TEST_F(HttpServer, AFiberMayDestroyTheServerWhoseHandlerItIs) {
  RawClient client(start_with([this](http::Request& /*request*/) {
    return spawn([this] {
      server.reset();
      ++handled;
      return http::Response();
    });
  }));
  client.send(head("GET /"));
  run_until([&] { return handled == 1; });
}

/// A server whose one handler is at work, and needs a while to clean up when it is cancelled.
struct BusyServer {
  explicit BusyServer(int& handlers)
      : server([&handlers](http::Request& /*request*/) {
          return spawn([&handlers] {
            ++handlers;
            const os::ScopeExit clean_up([&] {
              await(uncancellable(sleep(1s)));
              --handlers;
            });
            await(sleep(1min));
            return http::Response();
          });
        }) {
    auto [near, far] = socket_pair();
    server.serve(std::move(far));
    client.emplace(std::move(near)).write(head("GET /"));
    while (handlers == 0) await(sleep(1ms));
  }

  std::optional<AsyncSocket> client;
  http::Server server;
};

TEST_F(HttpServer, TheRestOfAnUnwantedBodyDoesNotHoldUpAShutdown) {
  RawClient client(start({.read_limit = 1h}));
  client.send(head("POST /stream/unread", "Content-Length: 1000000\r\n") + "start");
  client.read_through("\r\n0\r\n\r\n");
  result_of(server->shutdown());
  EXPECT_EQ(client.read_to_end(), "");
}

TEST(HttpServerExplored, NoHandlerOutlivesAShutdownWhereverThatIsCancelledOrTimesOut) {
  const auto test = [](Trial& trial) {
    int handlers = 0;
    BusyServer busy(handlers);
    const Delay grace = trial.pick(2) == 0 ? 5s : 1h;
    await(trial.spawn([&] {
      const os::ScopeExit check([&] { EXPECT_EQ(handlers, 0); });
      await(timeout(busy.server.shutdown(), grace).catch_error<TimedOut>([](const TimedOut&) {}));
    }));
  };
  EXPECT_GT(explore(test, {.has_failed = testing::Test::HasFailure}), 50);
}

TEST(HttpServerExplored, NoHandlerOutlivesAServerThatAFiberDestroys) {
  const auto test = [] {
    int handlers = 0;
    const os::ScopeExit check([&] { EXPECT_EQ(handlers, 0); });
    const BusyServer busy(handlers);
  };
  EXPECT_GT(explore(test, {.has_failed = testing::Test::HasFailure}), 50);
}

}  // namespace
}  // namespace http_tests
