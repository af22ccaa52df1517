// The WebSocket server, frame by frame. Real clients meet it in the capstone's and the chat's
// tests.

#include <fibloop/websocket/websocket.hpp>

#include <thread>

#include <common/fibloop/websocket/decode_in_pieces.hpp>
#include <fibloop/http/server.hpp>
#include <support/net.hpp>

namespace {
using namespace fibloop;
using namespace std::chrono_literals;
using namespace std::string_literals;
using namespace support;
using testing::HasSubstr;
using testing::StartsWith;
using websocket::detail::Opcode;

/// A client's frame. `first` is its first byte: 0x81 is a whole text, 0x01 the start of one.
std::string masked(int first, const std::string& payload) {
  std::string frame = websocket::detail::frame_head(Opcode::text, payload.size());
  frame[0] = static_cast<char>(first);
  frame[1] |= '\x80';
  const std::string mask = "\x01\x82\x43\xf4";
  frame += mask;
  for (std::size_t at = 0; at < payload.size(); ++at) {
    frame += static_cast<char>(payload[at] ^ mask[at % 4]);
  }
  return frame;
}

std::string close_frame(int code) { return "\x88\x02" + websocket::detail::close_payload(code); }

TEST(WebSocketFrames, MessagesOfEverySizeClassDecodeHoweverTheyAreSplit) {
  const std::string medium(126, 'm');
  const std::string large(65'536, 'l');
  const std::string bytes = masked(0x81, "") + masked(0x01, "\xc3") + masked(0x89, "?") +
                            masked(0x80, "\xa9") + masked(0x82, medium) + masked(0x82, large);
  const std::vector<websocket::detail::Frame> wanted{{Opcode::text, ""},
                                                     {Opcode::ping, "?"},
                                                     {Opcode::text, "\xc3\xa9"},
                                                     {Opcode::binary, medium},
                                                     {Opcode::binary, large}};
  for (const std::size_t size : {1, 2, 3, 5, 7, 13, 4096, 100'000}) {
    const auto frames = decode_in_pieces(bytes, size, large.size());
    EXPECT_TRUE(frames == wanted) << "in pieces of " << size;
  }
}

TEST(WebSocketFrames, EachFaultGivesItsCodeHoweverItIsSplit) {
  using websocket::detail::close_payload;
  const std::vector<std::pair<std::string, int>> cases{
      {masked(0x88, close_payload(1012)), 1012},  // These three are no faults.
      {masked(0x88, close_payload(1013)), 1013},
      {masked(0x88, close_payload(4999) + "\xc3\xa9"), 4999},
      {masked(0x88, "a"), 1002},
      {masked(0x88, close_payload(999)), 1002},
      {masked(0x88, close_payload(1015)), 1002},
      {masked(0x88, close_payload(1000) + "\xc3"), 1007},
      {masked(0x89, std::string(126, 'x')), 1002},
      {masked(0x8b, ""), 1002},
      {masked(0x01, "a") + masked(0x81, "b"), 1002},
      {"\x82\xfe\0\1mask"s, 1002},  // A size that is written longer than it need be.
      {"\x82\xff\xff\xff\xff\xff\xff\xff\xff\xffmask", 1009},
      {masked(0x81, "a\xe2\x82"), 1007},
      {masked(0x81, "\xc0\xaf"), 1007},
      {masked(0x01, "\xed\xa0"), 1007},  // It can only become a surrogate, so do not wait for more.
      {masked(0x01, "\xf4") + masked(0x00, "\x90"), 1007}};
  for (const auto& [bytes, code] : cases) {
    for (std::size_t size = 1; size <= bytes.size(); ++size) {
      const auto frames = decode_in_pieces(bytes, size, 1000);
      ASSERT_EQ(frames.size(), 1U) << testing::PrintToString(bytes);
      EXPECT_EQ(frames[0].opcode, Opcode::close);
      EXPECT_EQ(frames[0].payload.substr(0, 2), close_payload(code))
          << testing::PrintToString(bytes);
    }
  }
}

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

  static std::string handshake(const std::string& fields = "") {
    return "GET / HTTP/1.1\r\nHost: here.test:81\r\n" + fields +
           "Connection: keep-alive, Upgrade\r\nUpgrade: WebSocket\r\nSec-WebSocket-Version: 13\r\n"
           "Sec-WebSocket-Key: dGhlIHNhbXBsZSBub25jZQ==\r\n\r\n";
  }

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
  EXPECT_THROW(latest->send("\xff").detach(), std::invalid_argument);
}

TEST_F(WebSocket, ASilentClientIsPingedAndThenDropped) {
  sockets.emplace(websocket::Options{.ping_interval = 30ms});
  EXPECT_EQ(join().read_to_end(), "\x89\0"s);
  run_until([&] { return ended == 1; });
}

TEST_F(WebSocket, AClientThatLagsBehindABroadcastIsDropped) {
  const RawClient deaf = join();
  run_until([&] { return latest.has_value(); });
  const std::string text(100'000, 'x');
  for (int count = 0; count < 500; ++count) latest->send(text).detach();
  EXPECT_FALSE(result_of(latest->send("")));
  run_until([&] { return ended == 1; });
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
  const std::size_t end =
      websocket::detail::frame_head(Opcode::binary, large.size()).size() + large.size();
  ASSERT_GE(all.size(), end);
  EXPECT_EQ(all.substr(end), "\x8a\x01p\x81\x04more" + close_frame(1000));
}

// With close_limit out of the way, only the task's silence towards `receive` can end these.
TEST_F(WebSocket, ATaskThatOnlySendsDoesNotHoldUpTheAnswerToAClose) {
  sockets.emplace(websocket::Options{.close_limit = 1h});
  RawClient subscriber = join(masked(0x81, "subscribe") + masked(0x88, "\x03\xf4"));
  run_until([&] { return received == 1; });
  never_receives = true;
  RawClient chatty = join(masked(0x81, "unread"));
  chatty.read_through(".");
  chatty.send(masked(0x88, "\x03\xf5"));
  EXPECT_THAT(subscriber.read_to_end(), testing::EndsWith(close_frame(1012)));
  EXPECT_THAT(chatty.read_to_end(), testing::EndsWith(close_frame(1013)));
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

TEST_F(WebSocket, ShutdownWaitsForATaskThatStillOwesItsAnswer) {
  sockets.emplace(websocket::Options{.close_limit = 1ms, .receive_limit = 1ms});
  RawClient client = join(masked(0x81, "wait"));
  run_until([&] { return received == 1; });
  const Promise<> drained = sockets->shutdown();
  run_a_while();
  gate.resolve();
  EXPECT_EQ(client.read_to_end(), "\x81\x04wait" + close_frame(1001));
  result_of(drained);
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
    EXPECT_THAT([&] { sockets->shutdown().detach(); }, names_post);
  });
}

TEST_F(WebSocket, DestroyingTheServerCancelsItsTasks) {
  RawClient client = join(masked(0x81, "wait"));
  run_until([&] { return received == 1; });
  sockets.reset();
  EXPECT_EQ(client.read_to_end(), "");
  EXPECT_EQ(ended, 1);
}

}  // namespace
