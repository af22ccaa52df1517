// An open WebSocket: its handshake, its messages, and its limits on lag and silence.

#include <thread>

#include <common/fibloop/websocket/fixture.hpp>
#include <fibloop/testing/explore.hpp>

namespace websocket_tests {
namespace {

TEST_F(WebSocket, ABadHandshakeOrAForeignPageIsRefused) {
  EXPECT_THAT(answer_to("GET / HTTP/1.0\r\n\r\n"), StartsWith("HTTP/1.1 426"));
  EXPECT_THAT(answer_to(handshake("Sec-WebSocket-Version: 8\r\n")), StartsWith("HTTP/1.1 426"));
  EXPECT_THAT(answer_to(handshake("Sec-WebSocket-Key: short\r\n")), StartsWith("HTTP/1.1 400"));
  const auto status_for = [&](const std::string& origin) {
    return answer_to(handshake("Origin: " + origin + "\r\n")).substr(9, 3);
  };
  EXPECT_EQ(status_for("http://HERE.test:81"), "101");
  for (const char* origin : {"http://here.test", "http://here.test:81.other.test", "null", ""}) {
    EXPECT_EQ(status_for(origin), "403") << origin;
  }
  sockets.emplace(websocket::Options{.allowed_origins = {"https://friend.test"}});
  EXPECT_EQ(status_for("https://friend.test"), "101");
  EXPECT_EQ(status_for("http://friend.test"), "403");
}

TEST_F(WebSocket, EachFaultClosesWithItsCode) {
  sockets.emplace(websocket::Options{.max_message = 5, .close_limit = 20ms});
  const std::vector<std::pair<std::string, int>> cases{
      {"\x81\x01x", 1002},  // Not masked.
      {masked(0x83, ""), 1002},
      {masked(0xc1, "x"), 1002},
      {masked(0x80, "x"), 1002},
      {masked(0x09, ""), 1002},
      {masked(0x88, "\x03\xed"), 1002},
      {masked(0x81, "\xff"), 1007},
      {masked(0x82, "123456").substr(0, 7), 1009},
      {masked(0x02, "123") + masked(0x80, "456"), 1009},
      {masked(0x81, "bye"), 1000},
      {masked(0x81, "throw"), 1011}};
  for (const auto& [bytes, code] : cases) {
    EXPECT_EQ(join(bytes).read_to_end(), close_frame(code)) << testing::PrintToString(bytes);
  }
  EXPECT_THROW(latest->close(1005), std::invalid_argument);
  EXPECT_THROW(latest->close(1000, "\xff"), std::invalid_argument);
  EXPECT_THROW(latest->close(1000, std::string(124, 'x')), std::invalid_argument);
  EXPECT_THROW(latest->send("\xff").detach(), std::invalid_argument);
}

TEST_F(WebSocket, ASilentClientIsPingedAndThenDropped) {
  sockets.emplace(websocket::Options{.ping_interval = 30ms});
  EXPECT_EQ(join().read_to_end(), "\x89\0"s);
  EXPECT_THAT(result_of(latest->close_status()).reason, HasSubstr("did not answer a ping"));
  run_until([&] { return ended == 1; });
}

TEST_F(WebSocket, AClientThatLagsBehindABroadcastIsDroppedAndThatIsLogged) {
  std::string logged;
  on_unobserved_error([&](const std::exception_ptr& error) { logged += message_of(error); });
  const os::ScopeExit restore([] { on_unobserved_error(nullptr); });
  const RawClient deaf = join();
  run_until([&] { return latest.has_value(); });
  const std::string text(100'000, 'x');
  for (int count = 0; count < 250; ++count) {
    latest->send(text).detach();
    websocket::broadcast(std::array{*latest}, text);
  }
  EXPECT_FALSE(result_of(latest->send("")));
  EXPECT_THAT(result_of(latest->close_status()).reason, HasSubstr("max_queued"));
  EXPECT_EQ(logged, "the client lagged by more than max_queued");
  run_until([&] { return ended == 1; });
}

TEST_F(WebSocket, SendsThatNobodyAwaitsCannotPileUp) {
  const RawClient deaf = join();
  const websocket::Socket socket = newcomer();
  const std::string text(100'000, 'x');
  for (int count = 0; count < 250; ++count) socket.send(text).detach();
  EXPECT_THAT(result_of(socket.close_status()).reason, HasSubstr("max_queued"));
}

TEST_F(WebSocket, ASendThatWaitsForRoomKeepsItsPlaceOrIfItLosesARaceSendsNothing) {
  RawClient client = join();
  const websocket::Socket socket = newcomer();
  EXPECT_TRUE(result_of(socket.send_binary(std::string(32 << 20, 'x'))));
  EXPECT_EQ(result_of(select(socket.send("lost"), sleep(10ms))).index(), 1);
  socket.send("a").detach();
  websocket::broadcast(std::array{socket}, "b");
  socket.send("c").detach();
  socket.close();
  client.send(masked(0x88, ""));
  EXPECT_THAT(client.read_to_end(), testing::EndsWith("x\x81\x01"
                                                      "a\x81\x01"
                                                      "b\x81\x01"
                                                      "c" +
                                                      close_frame(1000)));
}

TEST_F(WebSocket, ABroadcastReachesEveryOpenSocketOrWithBadTextNone) {
  std::vector<RawClient> clients;
  std::vector<websocket::Socket> room;
  for (int count = 0; count < 3; ++count) {
    clients.push_back(join());
    room.push_back(newcomer());
  }
  room[0].close(4000, "full");
  EXPECT_THROW(websocket::broadcast(room, "\xff"), std::invalid_argument);
  websocket::broadcast(room, "hi");
  websocket::broadcast_binary(room, "\xff");
  EXPECT_EQ(clients[1].read_through("\xff"), "\x81\x02hi\x82\x01\xff");
  EXPECT_EQ(clients[2].read_through("\xff"), "\x81\x02hi\x82\x01\xff");
  clients[0].send(masked(0x88, ""));
  EXPECT_EQ(clients[0].read_to_end(), "\x88\x06\x0f\xa0"s + "full");
}

TEST_F(WebSocket, AMessageThatLosesARaceIsReceivedNextTime) {
  RawClient client = join(masked(0x81, "wait") + masked(0x81, "one") + masked(0x81, "two"));
  const websocket::Socket socket = newcomer();
  run_until([&] { return received == 1; });
  using Received = std::optional<websocket::Message>;
  for (const char* wanted : {"one", "two"}) {
    EXPECT_FALSE(result_of(race(resolved(Received()), socket.receive())));
    EXPECT_EQ(result_of(timeout(socket.receive(), 1h))->data, wanted);
  }
  EXPECT_THROW(result_of(timeout(socket.receive(), 1ms)), TimedOut);
  client.send(masked(0x81, "three"));
  EXPECT_EQ(result_of(socket.receive())->data, "three");
}

TEST_F(WebSocket, ATaskThatWaitsForRoomSlowsItsClientAndLosesNothing) {
  RawClient client = join();
  const std::string frame = masked(0x82, std::string(100'000, 'x'));
  for (int count = 0; count < 160; ++count) client.stream().write(frame);
  client.stream().write(masked(0x88, ""));
  run_a_while();
  EXPECT_LT(received, 160);
  EXPECT_EQ(client.read_to_end().size(), 160 * (frame.size() - 4) + 2);
}

TEST_F(WebSocket, ALargeMessageStaysWholeThroughAPingAFurtherMessageAndAClose) {
  RawClient client = join();
  run_until([&] { return latest.has_value(); });
  const std::string large(32 << 20, 'x');
  latest->send_binary(large).detach();
  client.send(masked(0x89, "p") + masked(0x81, "more"));
  run_until([&] { return received == 1; });
  latest->close();
  client.send(masked(0x88, ""));
  const std::string all = client.read_to_end();
  const std::size_t end = Outgoing(Opcode::binary, large).head().size() + large.size();
  ASSERT_GE(all.size(), end);
  EXPECT_EQ(all.substr(end), "\x8a\x01p\x81\x04more" + close_frame(1000));
}

TEST(WebSocketExplored, NoCancellationOfAReceiveOrASendLosesOrDoublesAMessage) {
  const auto test = [](Trial& trial) {
    websocket::Server sockets;
    const Channel<int> rival(3);
    const auto talk = [&](const websocket::Socket& socket) {
      std::string unanswered;
      const auto echo = [&] {
        while (true) {
          if (unanswered.empty()) {
            const auto event = await(select(socket.receive(), rival.send(0)));
            if (event.index() == 1) continue;
            if (!std::get<0>(event)) return;
            unanswered = std::get<0>(event)->data;
          }
          await(socket.send(unanswered));
          unanswered.clear();
        }
      };
      if (!await(trial.spawn(echo))) echo();
    };
    http::Server host([&](http::Request& request) { return sockets.accept(request, talk); });
    auto [near, far] = socket_pair();
    host.serve(std::move(far));
    AsyncSocket client(std::move(near));
    client.write(WebSocket::handshake() + masked(0x81, "a") + masked(0x81, "b") + masked(0x88, ""));
    client.read_until("\r\n\r\n");
    EXPECT_EQ(client.read_exactly(8),
              "\x81\x01"
              "a\x81\x01"
              "b\x88\0"s);
    await(sockets.shutdown());
  };
  EXPECT_GT(explore(test, {.has_failed = testing::Test::HasFailure}), 100);
}

TEST_F(WebSocket, AnIdleSocketIsClosedButNotOneWhoseTaskIsBusy) {
  sockets.emplace(websocket::Options{.idle_limit = 20ms});
  RawClient busy = join(masked(0x81, "wait"));
  EXPECT_EQ(join().read_through(close_frame(1001)), close_frame(1001));
  run_a_while();
  gate.resolve();
  EXPECT_EQ(busy.read_through(close_frame(1001)), "\x81\x04wait" + close_frame(1001));
}

TEST_F(WebSocket, AReceiveThatKeepsLosingARaceIsIdleAllTheSame) {
  sockets.emplace(websocket::Options{.idle_limit = 100ms});
  const auto tick = [](const websocket::Socket& socket) {
    while (await(select(socket.receive(), sleep(7ms))).index() == 1) continue;
  };
  http::Server host([&](http::Request& request) { return sockets->accept(request, tick); });
  RawClient client(host.listen("0"));
  client.send(handshake());
  EXPECT_THAT(client.read_through(close_frame(1001)), StartsWith("HTTP/1.1 101"));
}

TEST_F(WebSocket, AnotherThreadIsToldToUsePost) {
  const RawClient client = join();
  run_until([&] { return latest.has_value(); });
  std::jthread([&] {
    const auto names_post = testing::ThrowsMessage<std::logic_error>(HasSubstr("post"));
    EXPECT_THAT([&] { latest->send("x").detach(); }, names_post);
    EXPECT_THAT([&] { latest->close(); }, names_post);
    EXPECT_THAT([&] { websocket::broadcast(std::array{*latest}, "x"); }, names_post);
    EXPECT_THAT([&] { sockets->shutdown().detach(); }, names_post);
  });
}

TEST_F(WebSocket, ACoroutineKeepsItsCapturesUntilItEndsAndMayFailBeforeItWaits) {
  std::weak_ptr<int> capture;
  std::vector<std::string> errors;
  on_unobserved_error(
      [&](const std::exception_ptr& error) { errors.push_back(message_of(error)); });
  const os::ScopeExit restore([] { on_unobserved_error(nullptr); });
  http::Server host([&](http::Request& request) {
    if (request.headers.get("Fail")) {
      return sockets->accept(request, [](const websocket::Socket&) -> Promise<> {
        throw std::runtime_error("at once");
      });
    }
    const auto code = std::make_shared<int>(4000);
    capture = code;
    return sockets->accept(request, [code](websocket::Socket socket) -> Promise<> {
      co_await socket.receive();
      socket.close(*code);
    });
  });
  const os::Address there = host.listen("0");

  RawClient client(there);
  client.send(handshake());
  client.read_through("\r\n\r\n");
  EXPECT_FALSE(capture.expired());
  client.send(masked(0x81, "x"));
  EXPECT_EQ(client.read_through(close_frame(4000)), close_frame(4000));
  run_until([&] { return capture.expired(); });

  RawClient unlucky(there);
  unlucky.send(handshake("Fail: yes\r\n"));
  EXPECT_THAT(unlucky.read_through(close_frame(1011)), testing::EndsWith(close_frame(1011)));
  EXPECT_EQ(errors, std::vector{"at once"s});
}

}  // namespace
}  // namespace websocket_tests
