// How the HTTP client finds addresses, and shares and bounds its connections.

#include <ctime>
#include <deque>

#include <common/fibloop/http/client_fixture.hpp>

namespace client_tests {
namespace {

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
  }
  EXPECT_EQ(peers[0].read_to_end(), "");
  const auto again = narrow.get("http://" + hosts[1].address().to_string());
  EXPECT_THAT(peers[1].read_through("\r\n\r\n"), HasSubstr("GET /"));
  again.cancel();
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

TEST_F(HttpClient, APostAvoidsAConnectionThatWasClosedOrSaidTooMuch) {
  Listener listener("0");
  const std::string empty = "HTTP/1.1 204 No Content\r\n\r\n";
  const std::vector<std::string> answers{empty, empty + empty,
                                         "HTTP/1.1 204 No Content\r\nConnection: close\r\n\r\n",
                                         "HTTP/1.0 204 No Content\r\n\r\n", empty};
  std::deque<RawClient> peers;
  for (const std::string& answer : answers) {
    const auto response =
        client.fetch({.url = "http://" + listener.address().to_string(), .method = "POST"});
    peers.emplace_back(result_of(listener.accept())).read_through("\r\n\r\n");
    peers.back().send(answer);
    EXPECT_EQ(result_of(response).status, 204);
    if (peers.size() == 1) peers.back().stream().close();
  }
}

TEST_F(HttpClient, AnAddressThatIsSilentInTheHandshakeIsPassedOver) {
  Listener second("127.0.0.3:0");
  const std::uint16_t port = second.address().port();
  const Listener never_answers(fmt::format("127.0.0.2:{}", port));
  MockNameServer names;
  names.keep_answering({2, 3});
  const auto response =
      http::Client({.dns = names.options()}).get(fmt::format("https://a.test:{}/", port));
  RawClient peer(result_of(second.accept()));
  EXPECT_THAT(peer.read_through("a.test"), testing::StartsWith("\x16"));
  response.cancel();
}

TEST_F(HttpClient, AnIdleConnectionNeitherKeepsTheLoopGoingNorSpinsItOnceItHasEnded) {
  result_of(server.shutdown());
  Listener listener("0");
  const auto response = client.get("http://" + listener.address().to_string());
  const Connection peer = result_of(listener.accept());
  listener.close();
  result_of(readable(peer->number()));
  peer->try_write("HTTP/1.1 204 No Content\r\n\r\n");
  result_of(response);
  loop.run();  // It would not return if the connection counted as work.

  ::shutdown(peer->number(), SHUT_WR);
  const std::clock_t before = std::clock();
  run_a_while();
  const std::chrono::duration<double> cpu(static_cast<double>(std::clock() - before) /
                                          CLOCKS_PER_SEC);
  EXPECT_LT(cpu, a_while / 2);
}

}  // namespace
}  // namespace client_tests
