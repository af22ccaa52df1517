// Server-sent events, byte for byte. The examples' test reads them with a browser.

#include <fibloop/http/event_stream.hpp>

#include <thread>

#include <common/fibloop/http/server_fixture.hpp>
#include <fibloop/async/event.hpp>

namespace http_tests {
namespace {

class HttpEvents : public HttpServer {
 protected:
  /// A client that has read its response up to the first event.
  RawClient join(std::string_view fields = "") {
    RawClient client(address);
    client.send(head("GET /", fields));
    EXPECT_THAT(client.read_through("\r\n\r\n"), HasSubstr("Content-Type: text/event-stream\r\n"));
    client.read_through(":\n\n");
    return client;
  }

  http::Response subscribe(const http::Request& request) const {
    const auto last = request.headers.get("Last-Event-ID");
    if (!last) return events.subscribe();
    return events.subscribe({{.data = fmt::format("after {}", *last)}});
  }

  static constexpr const char* last_chunk = "\n\n\r\n0\r\n\r\n";
  http::EventStream events;
  os::Address address = server
                            .emplace([this](http::Request& request) { return subscribe(request); },
                                     http::ServerOptions{.half_close_limit = 10ms})
                            .listen("0");
};

TEST_F(HttpEvents, EveryClientGetsThemInOrderAndTextStaysData) {
  RawClient fresh = join();
  RawClient returning = join("Last-Event-ID: 6\r\n");
  EXPECT_EQ(returning.read_through("\n\n"), "data: after 6\n\n");
  EXPECT_THROW(events.send({.type = "a\ndata: b"}), std::invalid_argument);
  EXPECT_THROW(events.send({.id = "1\r"}), std::invalid_argument);
  events.send({.data = " a\r\n\nid: 9\rb\n", .type = "news", .id = "7"});
  events.send({});
  for (RawClient* const client : {&fresh, &returning}) {
    EXPECT_THAT(
        client->read_through("\n\n"),
        EndsWith("\r\nevent: news\nid: 7\ndata:  a\ndata: \ndata: id: 9\ndata: b\ndata: \n\n"));
    EXPECT_THAT(client->read_through("\n\n"), EndsWith("data: \n\n"));
  }
  std::jthread([&] { EXPECT_THROW(events.send({}), std::logic_error); });
}

TEST_F(HttpEvents, AClientGetsNoEventFromBeforeItSubscribed) {
  const RawClient earlier = join();
  events.send({.data = "before"});
  http::Response response = events.subscribe();
  events.send({.data = "after"});
  events.close();
  EXPECT_EQ(result_of(response.read()), ":\n\ndata: after\n\n");
  EXPECT_EQ(result_of(response.read()), "");
}

TEST_F(HttpEvents, ShutdownEndsEachResponseAfterItsQueuedEventsEvenOneThatStartsLater) {
  RawClient client = join();
  RawClient late(address);
  late.send("GET / HT");
  late.stream().flush();
  for (const char* text : {"one", "two", "bye"}) events.send({.data = text});
  const Promise<> drained = server->shutdown();
  late.send("TP/1.1\r\nHost: test\r\n\r\n");
  EXPECT_THAT(client.read_to_end(),
              AllOf(HasSubstr("one"), EndsWith(std::string("bye") + last_chunk)));
  EXPECT_THAT(late.read_to_end(), EndsWith(last_chunk));
  result_of(drained);
  EXPECT_EQ(logged, "");
}

TEST_F(HttpEvents, ClientsGetWhatHandlersSendDuringAShutdown) {
  Event may_send;
  const auto handle = [&](http::Request& request) -> http::Reply {
    if (request.method == "GET") return events.subscribe();
    return may_send.wait().then([this, text = request.body] {
      events.send({.data = text});
      return http::Response{.status = 204};
    });
  };
  address = server.emplace(handle).listen("0");
  RawClient listener = join();
  RawClient waiting(address);
  RawClient half_sent(address);
  waiting.send(head("POST /", "Content-Length: 3\r\n") + "one");
  half_sent.send(head("POST /", "Content-Length: 3\r\n") + "t");
  waiting.stream().flush();
  half_sent.stream().flush();

  const Promise<> drained = server->shutdown();
  may_send.set();
  EXPECT_THAT(waiting.read_to_end(), StartsWith("HTTP/1.1 204"));
  half_sent.send("wo");
  EXPECT_THAT(listener.read_to_end(),
              AllOf(HasSubstr("one"), EndsWith(std::string("two") + last_chunk)));
  result_of(drained);
}

TEST_F(HttpEvents, AShutdownEndsThemAfterACancelledHandlerButBeforeAStalledDownload) {
  const auto handle = [&](http::Request& request) -> http::Reply {
    if (request.path == "/") return events.subscribe();
    ++handled;
    if (request.path == "/big") return http::Response{.body = std::string(32 * mebibyte, 'x')};
    return sleep(1h).then([] { return http::Response(); }).finally([this] {
      return sleep(20ms).then([this] { events.send({.data = "aborted"}); });
    });
  };
  address = server.emplace(handle, http::ServerOptions{.half_close_limit = 1ms}).listen("0");
  RawClient listener = join();
  RawClient stalled(address);
  RawClient leaver(address);
  stalled.stream().pause();
  stalled.send(head("GET /big"));
  leaver.send(head("GET /wait"));
  run_until([&] { return handled == 2; });

  const Promise<> drained = server->shutdown();
  leaver.stream().close();
  EXPECT_THAT(listener.read_to_end(), EndsWith(std::string("aborted") + last_chunk));
  EXPECT_TRUE(drained.pending());
  stalled.stream().close();
  result_of(drained);
}

TEST_F(HttpEvents, ClosingOrDestroyingTheStreamEndsItsResponses) {
  for (const bool destroy : {true, false}) {
    RawClient client = join();
    events.send({.data = "bye"});
    destroy ? void(events = http::EventStream()) : events.close();
    EXPECT_THAT(client.read_through(last_chunk), HasSubstr("bye"));
  }
  EXPECT_THAT(ask(address, head("GET /")), StartsWith("HTTP/1.1 204"));
}

TEST_F(HttpEvents, AClientThatLeavesOrAsksOnlyForTheHeadIsForgottenWithNothingSent) {
  RawClient client = join();
  EXPECT_THAT(ask(address, head("HEAD /")), StartsWith("HTTP/1.1 200"));
  EXPECT_EQ(events.clients(), 1U);
  client.stream().close();
  run_until([&] { return events.clients() == 0; });
}

TEST_F(HttpEvents, AClientThatLagsIsEndedAfterAWholeEventAndHoldsUpNobody) {
  RawClient deaf = join();
  RawClient keen = join();
  const http::ServerEvent event{.data = std::string(mebibyte / 4, 'x') + '!'};
  for (int sent = 0; events.clients() == 2; ++sent) {
    ASSERT_LT(sent, 256);
    events.send(event);
    ASSERT_THAT(keen.read_through("\n\n"), EndsWith("!\n\n"));
  }
  EXPECT_THAT(deaf.read_through(last_chunk), EndsWith(std::string("!") + last_chunk));
  events.send({.data = "more"});
  EXPECT_THAT(keen.read_through("\n\n"), EndsWith("more\n\n"));
}

TEST_F(HttpEvents, AQuietStreamSendsComments) {
  EXPECT_THROW(http::EventStream({.heartbeat = 0s}), std::invalid_argument);
  events = http::EventStream({.heartbeat = 5ms});
  RawClient client = join();
  for (int beat = 0; beat < 2; ++beat) EXPECT_THAT(client.read_through("\n\n"), EndsWith(":\n\n"));
  events = http::EventStream({.heartbeat = Duration::max()});
  join();
}

TEST_F(HttpEvents, ABurstOfAnySizeReachesAClientThatReads) {
  RawClient client = join();
  for (int sent = 0; sent < 3000; ++sent) events.send({.data = std::string(1000, 'x')});
  Loop::current().defer([&] { events.send({.data = "the next callback's"}); });
  EXPECT_GT(client.read_through("callback's\n\n").size(), 3'000'000);
  EXPECT_EQ(events.clients(), 1);
}

}  // namespace
}  // namespace http_tests
