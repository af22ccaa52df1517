// The WebSocket server, frame by frame. More real clients meet it in the capstone's and the chat's
// tests.

#include <fibloop/websocket/websocket.hpp>

#include <filesystem>
#include <thread>

#include <common/fibloop/websocket/masked.hpp>
#include <fibloop/http/server.hpp>
#include <fibloop/testing/explore.hpp>
#include <support/net.hpp>

namespace {
using namespace fibloop;
using namespace std::chrono_literals;
using namespace std::string_literals;
using namespace support;
using testing::HasSubstr;
using testing::StartsWith;
using websocket::detail::Opcode;
using websocket::detail::Outgoing;
using Cause = websocket::CloseStatus::Cause;

std::string close_frame(int code) { return "\x88\x02" + websocket::detail::close_payload(code); }

class WebSocket : public testing::Test {
 protected:
  /// Echoes, in a fiber. A few words make it do something else.
  void talk(const websocket::Socket& socket) {
    latest = socket;
    const os::ScopeExit count([this] { ++ended; });
    if (never_receives) feed(socket);
    while (const auto message = await(socket.receive())) {
      ++received;
      if (message->data == "bye") return;
      if (message->data == "throw") throw Cancelled();
      if (message->data == "wait") await(gate.promise());
      if (message->data == "subscribe") feed(socket);
      if (message->data == "work") await(race(sleep(1h), socket.departure()));
      await(message->binary ? socket.send_binary(message->data) : socket.send(message->data));
    }
  }

  /// Only sends, and as a first draft would, it never looks at what `send` gives.
  static void feed(const websocket::Socket& socket) {
    while (true) {
      await(socket.send("."));
      await(sleep(10ms));
    }
  }

 public:
  static std::string handshake(const std::string& fields = "") {
    return "GET / HTTP/1.1\r\nHost: here.test:81\r\n" + fields +
           "Connection: keep-alive, Upgrade\r\nUpgrade: WebSocket\r\nSec-WebSocket-Version: 13\r\n"
           "Sec-WebSocket-Key: dGhlIHNhbXBsZSBub25jZQ==\r\n\r\n";
  }

 protected:
  std::string answer_to(const std::string& request) {
    RawClient client(address);
    client.send(request);
    return client.read_through("\r\n\r\n");
  }

  RawClient join(const std::string& early = "") {
    RawClient client(address);
    client.send(handshake() + early);
    EXPECT_THAT(client.read_through("\r\n\r\n"), HasSubstr(": s3pPLMBiTxaQ9kYGzzhZRbK+xOo=\r\n"));
    return client;
  }

  /// The socket of the client that has just joined.
  websocket::Socket newcomer() {
    run_until([&] { return latest.has_value(); });
    return *std::exchange(latest, std::nullopt);
  }

  bool never_receives = false;
  int received = 0;
  int ended = 0;
  Loop loop;
  Deferred<> gate;
  std::optional<websocket::Socket> latest;
  std::optional<websocket::Server> sockets{std::in_place};
  http::Server server{[this](http::Request& request) {
    return sockets->accept(request, [this](websocket::Socket socket) { talk(socket); });
  }};
  const os::Address address = server.listen("0");
};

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

TEST_F(WebSocket, MessagesSentBeforeACloseAreAnsweredBeforeIt) {
  RawClient client = join(masked(0x89, "p") + masked(0x01, "a") + masked(0x80, "b") +
                          masked(0x82, "\xff") + masked(0x88, "\x0f\xa0why"));
  EXPECT_EQ(client.read_to_end(),
            "\x8a\x01p\x81\x02"
            "ab\x82\x01\xff" +
                close_frame(4000));
  run_until([&] { return ended == 1; });
  EXPECT_FALSE(result_of(latest->send("late")));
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

TEST_F(WebSocket, TheCloseStatusNamesAFaultOrAReset) {
  const RawClient rude = join("\x81\x01x");
  const websocket::CloseStatus unmasked{Cause::protocol_error, 1002,
                                        "the client did not mask a frame"};
  EXPECT_EQ(result_of(newcomer().close_status()), unmasked);

  RawClient abrupt = join();
  const Promise<websocket::CloseStatus> status = newcomer().close_status();
  const linger reset{.l_onoff = 1, .l_linger = 0};
  ::setsockopt(abrupt.stream().transport()->number(), SOL_SOCKET, SO_LINGER, &reset, sizeof reset);
  abrupt.stream().close();
  EXPECT_EQ(result_of(status).cause, Cause::lost);
  EXPECT_THAT(result_of(status).reason, HasSubstr("reset"));
}

TEST_F(WebSocket, TheCloseStatusSaysHowARealClientWent) {
  constexpr const char* python = "/usr/bin/python3";
  if (!std::filesystem::exists("/usr/lib/python3/dist-packages/websockets")) {
    GTEST_SKIP() << "it needs python3-websockets";
  }
  constexpr const char* script = R"(
import asyncio, sys, websockets
async def main():
    client = await websockets.connect(sys.argv[1])
    await client.close(4001, "adi\u00f3s")
    client = await websockets.connect(sys.argv[1])
    await client.write_frame(True, 8, b"", _state=client.state)
    client = await websockets.connect(sys.argv[1])
    client.transport.abort()
    client = await websockets.connect(sys.argv[1])
    await client.send("too large")
    await client.wait_closed()
    client = await websockets.connect(sys.argv[1])
    await client.send("leave")
    await client.wait_closed()
    print(client.close_code, client.close_reason)
asyncio.run(main())
)";
  sockets.emplace(websocket::Options{.max_message = 5});
  std::vector<Promise<websocket::CloseStatus>> statuses;
  const auto see_off = [&](const websocket::Socket& socket) {
    statuses.push_back(socket.close_status());
    if (await(socket.receive())) socket.close(4002, "as you wish");
  };
  http::Server host([&](http::Request& request) { return sockets->accept(request, see_off); });
  const std::string url = "ws://" + host.listen("0").to_string();
  EXPECT_EQ(output_of({python, "-c", script, url}), "4002 as you wish\n");

  const std::vector<websocket::CloseStatus> wanted{
      {Cause::closed, 4001, "adi\xc3\xb3s"},
      {Cause::closed, 1005, ""},
      {Cause::lost, 1006, "the client ended the connection without a close"},
      {Cause::protocol_error, 1009, "the client sent a message that is larger than max_message"},
      {Cause::closed, 4002, "as you wish"}};
  EXPECT_EQ(result_of(all(std::move(statuses))), wanted);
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

TEST_F(WebSocket, ShutdownLetsATaskAnswerAndThenSaysGoingAway) {
  RawClient idle = join();
  RawClient busy = join(masked(0x81, "wait") + masked(0x81, "more"));
  run_until([&] { return received == 1; });
  const Promise<> drained = sockets->shutdown();
  EXPECT_EQ(idle.read_through(close_frame(1001)), close_frame(1001));
  idle.send(masked(0x88, ""));
  EXPECT_EQ(idle.read_to_end(), "");
  EXPECT_TRUE(drained.pending());
  gate.resolve();
  EXPECT_EQ(busy.read_through(close_frame(1001)), "\x81\x04wait\x81\x04more" + close_frame(1001));
  busy.stream().close();
  result_of(drained);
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

TEST_F(WebSocket, ATaskThatOnlySendsHoldsUpTheAnswerToACloseOnlyForTheLimit) {
  sockets.emplace(websocket::Options{.close_limit = 100ms});
  RawClient subscriber = join(masked(0x81, "subscribe") + masked(0x88, "\x03\xf4"));
  run_until([&] { return received == 1; });
  never_receives = true;
  RawClient chatty = join(masked(0x81, "unread"));
  chatty.read_through(".");
  chatty.send(masked(0x88, "\x03\xf5"));
  EXPECT_THAT(subscriber.read_to_end(), testing::EndsWith(close_frame(1012)));
  EXPECT_THAT(chatty.read_to_end(), testing::EndsWith(close_frame(1013)));
  run_until([&] { return ended == 2; });
}

TEST_F(WebSocket, ATaskThatOnlySendsDoesNotHoldUpShutdown) {
  sockets.emplace(websocket::Options{.close_limit = 100ms});
  RawClient subscriber = join(masked(0x81, "subscribe"));
  subscriber.read_through(".");
  never_receives = true;
  RawClient chatty = join(masked(0x81, "unread"));
  chatty.read_through(".");
  result_of(sockets->shutdown());
  EXPECT_EQ(ended, 2);
  EXPECT_THAT(subscriber.read_to_end(), testing::EndsWith(close_frame(1001)));
  EXPECT_THAT(chatty.read_to_end(), testing::EndsWith(close_frame(1001)));
}

TEST_F(WebSocket, ATaskThatNeverReceivesIsCancelledAfterItsClientHasGone) {
  sockets.emplace(websocket::Options{.close_limit = 10ms});
  never_receives = true;
  join().stream().close();
  run_until([&] { return ended == 1; });
}

TEST_F(WebSocket, ShutdownDeliversMessagesThatAreStillUnreadInTheKernel) {
  RawClient client = join();
  run_until([&] { return latest.has_value(); });
  const std::string text(10'000, 'x');  // Several reads in all.
  for (int count = 0; count < 4; ++count) client.stream().write(masked(0x81, text));
  client.stream().flush();
  const Promise<> drained = sockets->shutdown();
  EXPECT_EQ(occurrences(client.read_through(close_frame(1001)), text), 4U);
  client.stream().close();
  result_of(drained);
}

TEST_F(WebSocket, AClientThatIsStillOwedMessagesHasLongerThanTheCloseLimitToTakeThem) {
  sockets.emplace(websocket::Options{.close_limit = 20ms});
  const std::string large(8'000'000, 'x');
  for (const bool closes_first : {true, false}) {
    RawClient client = join();
    newcomer().send(large).detach();
    if (closes_first) client.send(masked(0x88, "\x03\xe9"));
    const Promise<> drained = closes_first ? resolved() : sockets->shutdown();
    await(sleep(300ms));  // TCP shows a slow reader's progress only in such steps.
    EXPECT_GT(client.read_through(close_frame(1001)).size(), large.size());
    client.stream().close();
    result_of(drained);
  }
}

TEST_F(WebSocket, AClientThatAlwaysHasAnotherMessageWaitingCannotPutOffTheShutdown) {
  std::optional<RawClient> client;
  const auto work = [&](const websocket::Socket& socket) {
    while (await(socket.receive())) {
      if (++received < 100) client->send(masked(0x81, "more"));
      await(sleep(1ms));
    }
  };
  http::Server host([&](http::Request& request) { return sockets->accept(request, work); });
  client.emplace(host.listen("0"));
  client->send(handshake() + masked(0x81, "one") + masked(0x81, "two"));
  run_until([&] { return received > 0; });
  const int before = received;
  const Promise<> drained = sockets->shutdown();
  client->read_through(close_frame(1001));
  EXPECT_GT(received, before);
  EXPECT_LE(received, before + 2);
  client->stream().close();
  result_of(drained);
}

TEST_F(WebSocket, ShutdownWaitsForATaskThatSendsItsAnswerInParts) {
  RawClient client = join(masked(0x81, "wait"));
  run_until([&] { return received == 1; });
  const Promise<> drained = sockets->shutdown();
  latest->send("part").detach();
  await(sleep(700ms));
  gate.resolve();
  EXPECT_EQ(client.read_through(close_frame(1001)), "\x81\x04part\x81\x04wait" + close_frame(1001));
  client.stream().close();
  result_of(drained);
}

TEST_F(WebSocket, ATaskThatOutlastsTheCloseLimitIsCancelledAndItsUnreadMessagesAreLogged) {
  std::string logged;
  on_unobserved_error([&](const std::exception_ptr& error) { logged += message_of(error); });
  const os::ScopeExit restore([] { on_unobserved_error(nullptr); });
  sockets.emplace(websocket::Options{.close_limit = 20ms});
  RawClient client = join(masked(0x81, "wait") + masked(0x81, "more"));
  run_until([&] { return received == 1; });
  result_of(sockets->shutdown());
  EXPECT_EQ(client.read_to_end(), close_frame(1001));
  EXPECT_THAT(logged, HasSubstr("1 of its messages unread"));
}

TEST_F(WebSocket, ATaskThatHasHeardOfTheEndMayTakeAsLongAsItLikes) {
  sockets.emplace(websocket::Options{.close_limit = 1ms});
  bool saved = false;
  const auto save_slowly = [&](const websocket::Socket& socket) {
    ++received;
    while (await(socket.receive())) continue;
    await(sleep(50ms));
    saved = true;
  };
  http::Server host([&](http::Request& request) { return sockets->accept(request, save_slowly); });
  RawClient client(host.listen("0"));
  client.send(handshake());
  run_until([&] { return received == 1; });
  result_of(sockets->shutdown());
  EXPECT_TRUE(saved);
}

TEST_F(WebSocket, AShutdownThatTimesOutHasEndedItsTasks) {
  RawClient client = join(masked(0x81, "wait"));
  run_until([&] { return received == 1; });
  EXPECT_THROW(result_of(timeout(sockets->shutdown(), 1ms)), TimedOut);
  EXPECT_EQ(ended, 1);
  EXPECT_EQ(client.read_to_end(), "");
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

TEST_F(WebSocket, ABusyTaskLearnsThatItsClientHasGoneEvenBehindOtherMessages) {
  const std::string busy = masked(0x81, "work") + masked(0x81, "more");
  RawClient polite = join(busy);
  RawClient abrupt = join(busy);
  run_until([&] { return received == 2; });
  polite.send(masked(0x88, ""));
  abrupt.stream().close();
  run_until([&] { return ended == 2; });
}

TEST_F(WebSocket, AnIdleSocketIsClosedButNotOneWhoseTaskIsBusy) {
  sockets.emplace(websocket::Options{.idle_limit = 20ms});
  RawClient busy = join(masked(0x81, "wait"));
  EXPECT_EQ(join().read_through(close_frame(1001)), close_frame(1001));
  run_a_while();
  gate.resolve();
  EXPECT_EQ(busy.read_through(close_frame(1001)), "\x81\x04wait" + close_frame(1001));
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

TEST_F(WebSocket, ATaskThatDestroysItsServerInItsFirstTurnIsCancelled) {
  const auto wreck = [this](websocket::Socket /*socket*/) -> Promise<> {
    const os::ScopeExit count([this] { ++ended; });
    sockets.reset();
    co_await sleep(1h);
  };
  http::Server host([&](http::Request& request) { return sockets->accept(request, wreck); });
  RawClient client(host.listen("0"));
  client.send(handshake());
  run_until([&] { return ended == 1; });
}

TEST_F(WebSocket, DestroyingTheServerCancelsItsTasks) {
  RawClient client = join(masked(0x81, "wait"));
  run_until([&] { return received == 1; });
  sockets.reset();
  EXPECT_EQ(client.read_to_end(), "");
  EXPECT_EQ(ended, 1);
}

}  // namespace
