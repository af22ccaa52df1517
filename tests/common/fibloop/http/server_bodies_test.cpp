// The HTTP server's streamed bodies, byte for byte and against curl.

#include <common/fibloop/http/server_fixture.hpp>

namespace http_tests {
namespace {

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

TEST_F(HttpServer, AResponseThatDidNotSayCloseKeepsTheConnectionThoughTheRequestWasNotRead) {
  RawClient client(start());
  client.send(head("PUT /stream/unread", "Content-Length: 6\r\n") + "abc");
  EXPECT_THAT(client.read_through("\r\n0\r\n\r\n"), Not(HasSubstr("Connection: close")));
  client.send("def" + head("GET /next"));
  EXPECT_THAT(client.read_through("]"), EndsWith("[/next]"));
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

/// The body is "abcdef", and the query says which length to claim. "/read" gives it in two pieces.
http::Response claim_a_length(const http::Request& request) {
  http::Response response{.length = std::stoul(request.query("length").value_or("6"))};
  if (request.path != "/read") response.body = "abcdef";
  if (request.path == "/read") {
    response.read = [calls = 0]() mutable {
      return resolved<std::string>(std::array{"abc", "def", ""}.at(calls++));
    };
  }
  return response;
}

TEST_F(HttpServer, AKnownLengthReplacesChunksAndKeepsEvenAnHttp10Connection) {
  const os::Address address = start_with(claim_a_length);
  const std::string old = "GET /read HTTP/1.0\r\nConnection: keep-alive\r\n\r\n";
  const std::string replies = ask(address, old + head("GET /read") + head("HEAD /read"));
  EXPECT_THAT(replies,
              AllOf(HasSubstr("Content-Length: 6\r\nConnection: keep-alive\r\n\r\nabcdefHTTP"),
                    HasSubstr("Content-Length: 6\r\n\r\nabcdefHTTP"),
                    EndsWith("Content-Length: 6\r\n\r\n"), Not(HasSubstr("chunked"))));
  EXPECT_THAT(ask(address, head("HEAD /?length=5000000000")),
              EndsWith("Content-Length: 5000000000\r\n\r\n"));
  EXPECT_EQ(logged, "");
}

TEST_F(HttpServer, ABodyThatIsShorterOrLongerThanItsLengthNeverLooksWholeAndNothingFollowsIt) {
  const os::Address address = start_with(claim_a_length);
  const auto ask_for = [&](const std::string& target) {
    logged.clear();
    return ask(address, head("GET " + target) + head("GET /"));
  };
  EXPECT_THAT(ask_for("/read?length=7"), EndsWith("Content-Length: 7\r\n\r\nabcdef"));
  EXPECT_EQ(logged, "the body is shorter than its length of 7 bytes: it gave 6");
  EXPECT_THAT(ask_for("/read?length=5"), EndsWith("Content-Length: 5\r\n\r\nabc"));
  EXPECT_THAT(ask_for("/read?length=3"), EndsWith("Content-Length: 3\r\n\r\n"));
  EXPECT_EQ(ask_for("/read?length=0"), "");
  EXPECT_THAT(ask_for("/?length=5"), AllOf(StartsWith("HTTP/1.1 500"), EndsWith("\r\nabcdef")));
  EXPECT_EQ(logged, "a response's length is 5, but its body has 6 bytes");
}

}  // namespace
}  // namespace http_tests
