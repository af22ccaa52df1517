// How a WebSocket ends: by a close, by its client's departure, or with its server.

#include <filesystem>

#include <common/fibloop/websocket/fixture.hpp>

namespace websocket_tests {
namespace {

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
      // On a slow machine one sleep can end before the poll, and two messages would share a read.
      await(sleep(1ms));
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

TEST_F(WebSocket, AClientThatSendsOnInsteadOfAnsweringOurCloseCannotPutOffTheShutdown) {
  sockets.emplace(websocket::Options{.close_limit = 200ms});
  RawClient client = join();
  const Promise<websocket::CloseStatus> status = newcomer().close_status();
  const Handle chatter = loop.every(10ms, [&] { client.stream().write(masked(0x81, "more")); });
  result_of(sockets->shutdown());
  EXPECT_THAT(result_of(status).reason, HasSubstr("did not answer our close"));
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

TEST_F(WebSocket, ABusyTaskLearnsThatItsClientHasGoneEvenBehindOtherMessages) {
  const std::string busy = masked(0x81, "work") + masked(0x81, "more");
  RawClient polite = join(busy);
  RawClient abrupt = join(busy);
  run_until([&] { return received == 2; });
  polite.send(masked(0x88, ""));
  abrupt.stream().close();
  run_until([&] { return ended == 2; });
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
}  // namespace websocket_tests
