// The HTTP client's request bodies.

#include <deque>

#include <common/fibloop/http/client_fixture.hpp>

namespace client_tests {
namespace {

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

http::BodySource source_of(std::deque<std::string> pieces) {
  pieces.emplace_back();
  return [pieces = std::move(pieces)]() mutable {
    if (pieces.empty()) throw std::logic_error("it was read after its end");
    std::string piece = std::move(pieces.front());
    pieces.pop_front();
    return resolved(std::move(piece));
  };
}

TEST_F(HttpClient, AnUploadOfKnownLengthIsNotChunked) {
  Listener listener("0");
  const auto response = client.fetch({.url = "http://" + listener.address().to_string(),
                                      .method = "POST",
                                      .read = source_of({"ab", "cde"}),
                                      .length = 5});
  RawClient peer(result_of(listener.accept()));
  EXPECT_THAT(peer.read_through("\r\n\r\nabcde"),
              testing::AllOf(testing::StartsWith("POST "), HasSubstr("Content-Length: 5\r\n"),
                             testing::Not(HasSubstr("chunked"))));
  peer.send("HTTP/1.1 204 No Content\r\n\r\n");
  EXPECT_EQ(result_of(response).status, 204);

  for (const std::size_t size : {std::size_t{0}, 3 * mebibyte}) {
    made = 0;
    const http::Response counted = result_of(client.fetch(
        {.url = here + "/count", .method = "PUT", .read = filler(size, made), .length = size}));
    EXPECT_EQ(counted.body, std::to_string(size));
  }
}

TEST_F(HttpClient, ABodyOfAnotherLengthIsAnErrorAndNeverAWholeRequest) {
  const auto failure = [&](std::deque<std::string> pieces, std::uint64_t length) {
    return failure_of<http::ClientError>(client.fetch(
        {.url = here, .method = "PUT", .read = source_of(std::move(pieces)), .length = length}));
  };
  EXPECT_THAT(failure({"ab"}, 3), HasSubstr("shorter than its length of 3"));
  EXPECT_THAT(failure({}, 3), HasSubstr("shorter"));
  EXPECT_THAT(failure({"ab", "cd"}, 3), HasSubstr("longer than its length of 3"));
  EXPECT_THAT(failure({"ab", "c", "d"}, 3), HasSubstr("longer"));
  EXPECT_THAT(failure({"a"}, 0), HasSubstr("longer"));
  EXPECT_THAT(failure({"a"}, -1), HasSubstr("cannot be the length"));
  EXPECT_THAT(failure_of<http::ClientError>(
                  client.fetch({.url = here, .method = "PUT", .body = "ab", .length = 3})),
              HasSubstr("shorter"));
  result_of(server.shutdown());
  EXPECT_EQ(handled, 0);
}

/// A large upload, of which the server has read only the head.
class HttpClientAnsweredEarly : public HttpClient {
 protected:
  void answer(std::string bytes) {
    result_of(peer.receive_until("\r\n\r\n"));
    result_of(peer.send(std::move(bytes)));
  }

  static constexpr std::size_t size = 32 * mebibyte;
  Listener listener{"0"};
  const Promise<http::Response> response =
      client.fetch({.url = "http://" + listener.address().to_string(),
                    .method = "PUT",
                    .body = std::string(size, 'x')});
  AsyncSocket peer{result_of(listener.accept())};
};

TEST_F(HttpClientAnsweredEarly, AnAcceptedUploadGoesOnEvenAfterTheServersHalfClose) {
  answer("HTTP/1.1 202 Accepted\r\nContent-Length: 0\r\n\r\n");
  peer.stream().end_output();
  result_of(peer.receive_exactly(size, size));
  EXPECT_EQ(result_of(response).status, 202);
}

TEST_F(HttpClientAnsweredEarly, AnAcceptedUploadThatIsNotTakenIsAnError) {
  answer("HTTP/1.1 202 Accepted\r\nContent-Length: 0\r\n\r\n");
  result_of(peer.flush());
  peer.stream().close();
  EXPECT_THAT(failure_of<http::ClientError>(response), HasSubstr("in the request's body"));
}

TEST_F(HttpClientAnsweredEarly, ARefusedUploadStopsAtTheHeadOfTheRefusal) {
  answer("HTTP/1.1 413 Too Large\r\nContent-Length: 2\r\n\r\n");
  const Promise<std::string> whole_body = peer.receive_exactly(size, size);
  run_a_while();
  result_of(peer.send("no"));
  EXPECT_EQ(result_of(response).body, "no");
  EXPECT_THROW(result_of(whole_body), UnexpectedEnd);
}

TEST_F(HttpClient, AnUploadHasAsLongAsItMakesProgressAndNoLonger) {
  for (const bool streamed : {false, true}) {
    Listener listener("0");
    const std::string body(8 * mebibyte, 'x');
    http::ClientRequest request{
        .url = "http://" + listener.address().to_string(), .method = "PUT", .limit = 1s};
    if (streamed) {
      request.read = source_of({body});
    } else {
      request.body = body;
    }
    const Promise<http::Response> response = client.fetch(std::move(request));
    const Connection peer = result_of(listener.accept());
    std::vector<char> room(mebibyte / 32);
    for (const TimePoint end = loop.now() + 2s; loop.now() < end;) {
      result_of(sleep(40ms));
      peer->try_read(room);
    }
    EXPECT_TRUE(response.pending()) << streamed;
    EXPECT_THROW(result_of(response), TimedOut);
  }
}

}  // namespace
}  // namespace client_tests
