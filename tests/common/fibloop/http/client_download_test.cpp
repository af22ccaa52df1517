// The HTTP client's response bodies, plain and compressed.

#include <common/fibloop/http/client_fixture.hpp>

namespace client_tests {
namespace {

TEST_F(HttpClientAndNginx, AGibibyteStreamsInConstantMemoryButIsTooMuchToFetch) {
  expect_smooth([&] {
    http::Response response = result_of(client.open({.url = url("/sparse")}));
    run_a_while();  // A reader that is late must not make it pile up.
    EXPECT_EQ(result_of(count_bytes(response.read)), huge_size);
  });
  EXPECT_THAT(failure_of<http::ClientError>(client.get(url("/sparse"))), HasSubstr("exceeds"));
}

TEST_F(HttpClient, AResponseThatIsCutShortOrMalformedIsAnError) {
  const std::string ok = "HTTP/1.1 200 OK\r\n";
  std::string many_fields;
  for (int count = 0; count < 100; ++count) many_fields += "A: " + std::string(1000, 'x') + "\r\n";
  for (const std::string& bytes : {ok + "Content-Length: 9\r\n\r\nabc", ok + "A: b\r\n",
                                   ok + "Transfer-Encoding: chunked\r\n\r\n1\r\na\r\n",
                                   ok + many_fields + "\r\n", std::string("hello\n")}) {
    EXPECT_THROW(result_of(answered_with(bytes)), http::ClientError) << bytes.substr(0, 60);
  }
  EXPECT_EQ(result_of(answered_with("HTTP/1.1 103 Hints\r\n\r\n" + ok + "\r\nall")).body, "all");
}

TEST_F(HttpClient, AResponseWithCommonSlipsIsRead) {
  for (const char* bytes : {
           "HTTP/1.1 200 OK\nA: b c\nContent-Length: 2\n\nhi",
           "\r\nHTTP/1.1 200\r\nA:b c \r\nContent-Length: 2, 2\r\n\r\nhi and more",
           "http/2 200OK\r\nA: b c\r\r\n\r\nhi",
           "HTTP/1.0 200 OK\r\nA: b\r\n\t c\r\n\r\nhi",
           ("HTTP/1.1 200 OK\r\nA: b c\r\nTransfer-Encoding: Chunked\r\nContent-Length: 1\r\n\r\n"
            "01  \r\nh\r\n1;a=b\ni\n0\r\nA: trailer\r\n\r\n"),
       }) {
    const http::Response response = result_of(answered_with(bytes));
    EXPECT_EQ(response.headers.get("A"), "b c") << bytes;
    EXPECT_EQ(response.body, "hi") << bytes;
  }
}

TEST_F(HttpClient, AResponseWhoseEndIsInDoubtIsRefusedWithTheCause) {
  const std::string chunked = "Transfer-Encoding: chunked\r\n\r\n";
  for (const auto& [rest, cause] : std::vector<std::pair<std::string, std::string>>{
           {"Content-Length: 1\r\nContent-Length: 2\r\n\r\nab", "two lengths"},
           {"Content-Length:\r\n\r\n", "cannot be a Content-Length"},
           {"Content-Length: -1\r\n\r\n", "cannot be a Content-Length"},
           {"Content-Length : 1\r\n\r\na", "name of a header"},
           {"Content-Length 1\r\n\r\na", "no colon"},
           {chunked + "1\r\nab\r\n0\r\n\r\n", "longer than its size"},
           {chunked + "10000000000000001\r\na\r\n0\r\n\r\n", "cannot be a chunk's size"},
       }) {
    EXPECT_THAT(failure_of<http::ClientError>(answered_with("HTTP/1.1 200 OK\r\n" + rest)),
                HasSubstr(cause));
  }
}

TEST_F(HttpClient, ShortResponsesThatAreOpenedAndNotReadHoldNoConnection) {
  const http::Client narrow({.max_connections_per_host = 1});
  std::vector<http::Response> unread;
  while (unread.size() < 3) unread.push_back(result_of(narrow.open({.url = here})));
  for (http::Response& response : unread) EXPECT_EQ(result_of(count_bytes(response.read)), 4U);
}

/// Lines that gzip shrinks to about a third.
std::string numbered_lines(std::size_t size) {
  std::string text;
  while (text.size() < size) text += fmt::format("{}\n", text.size());
  return text;
}

TEST_F(HttpClientAndNginx, ACompressedBodyArrivesPlainWithHeadersThatAgree) {
  const std::string text = numbered_lines(mebibyte / 4);
  write_file(certificate->folder / "text", text);
  output_of({"gzip", "--keep", certificate->folder / "text"});
  const std::string compressed = read_file(certificate->folder / "text.gz");
  for (const char* path : {"/gzip/text", "/ready/text"}) {
    const http::Response response = result_of(client.get(url(path)));
    EXPECT_TRUE(response.body == text);
    EXPECT_FALSE(response.headers.get("Content-Encoding") ||
                 response.headers.get("Content-Length"));
  }

  const std::string ready = url("/ready/text");
  const http::Response raw =
      result_of(client.fetch({.url = ready, .headers = {{"Accept-Encoding", "gzip"}}}));
  EXPECT_TRUE(raw.body == compressed);
  EXPECT_EQ(raw.headers.get("Content-Encoding"), "gzip");
  EXPECT_EQ(raw.headers.get("Content-Length"), std::to_string(compressed.size()));
  EXPECT_EQ(result_of(client.fetch({.url = ready, .method = "HEAD"})).headers.get("Content-Length"),
            std::to_string(text.size()));
  EXPECT_EQ(result_of(client.fetch({.url = ready, .headers = {{"Range", "bytes=2-5"}}})).body,
            text.substr(2, 4));

  const auto limited_to = [&](std::size_t size) {
    return http::Client({.max_body = size, .dns = names.options()});
  };
  EXPECT_TRUE(result_of(limited_to(text.size()).get(ready)).body == text);
  EXPECT_THAT(failure_of<http::ClientError>(limited_to(text.size() - 1).get(ready)),
              HasSubstr("exceeds"));
}

TEST_F(HttpClientAndNginx, ABombIsRefusedEvenInAStreamButALongTextIsNot) {
  const http::Client narrow({.max_body = mebibyte, .dns = names.options()});
  const std::string zeros = certificate->folder / "zeros";
  write_file(zeros, "");
  std::filesystem::resize_file(zeros, 32 * mebibyte);
  output_of({"gzip", zeros});
  EXPECT_THAT(failure_of<http::ClientError>(narrow.get(url("/ready/zeros"))), HasSubstr("exceeds"));
  http::Response bomb = result_of(narrow.open({.url = url("/ready/zeros")}));
  EXPECT_THAT(failure_of<http::ClientError>(count_bytes(bomb.read)), HasSubstr("bomb"));
  EXPECT_THAT(failure_of<http::ClientError>(bomb.read()), HasSubstr("bomb"));

  http::Response allowed =
      result_of(http::Client({.max_body = 32 * mebibyte, .dns = names.options()})
                    .open({.url = url("/ready/zeros")}));
  run_a_while();
  EXPECT_EQ(result_of(count_bytes(allowed.read)), 32 * mebibyte);

  std::string text;
  while (text.size() < 5 * mebibyte) text += fmt::format("{:-<60}\n", text.size());
  write_file(certificate->folder / "text", text);
  http::Response stream = result_of(narrow.open({.url = url("/gzip/text")}));
  EXPECT_EQ(result_of(count_bytes(stream.read)), text.size());
}

TEST_F(HttpClient, AnEncodingThatWasNotAskedForIsNeverDecoded) {
  for (const char* encoding : {"br", "gzip, gzip", "aws-chunked"}) {
    const auto request = [&](const char* method) {
      return client.fetch(
          {.url = here, .method = method, .headers = {{"Content-Encoding", encoding}}});
    };
    const http::Response as_it_came = result_of(request("GET"));
    EXPECT_EQ(as_it_came.body, "GET ");
    EXPECT_EQ(as_it_came.headers.get("Content-Encoding"), encoding);
    EXPECT_THAT(failure_of<http::ClientError>(request("POST")), HasSubstr("set Accept-Encoding"));
  }
  const std::string ok = "HTTP/1.1 200 OK\r\n";
  EXPECT_THAT(
      failure_of<http::ClientError>(answered_with(ok + "Content-Encoding: gzip\r\n\r\nplain text")),
      HasSubstr("content"));
  EXPECT_THAT(failure_of<http::ClientError>(answered_with(ok + "Transfer-Encoding: gzip\r\n\r\n")),
              HasSubstr("ncoding"));
}

TEST_F(HttpClient, ABodyThatIsAnnouncedAsTooLargeIsRefusedBeforeItComes) {
  EXPECT_THAT(failure_of<http::ClientError>(
                  answered_with("HTTP/1.1 200 OK\r\nContent-Length: 99999999\r\n\r\n")),
              HasSubstr("exceeds"));
}

TEST_F(HttpClient, GzipOfSeveralMembersIsWholeAndOneThatIsCutShortIsNot) {
  const TemporaryFolder folder;
  const std::string text = numbered_lines(mebibyte / 4);
  write_file(folder / "text", text);
  output_of({"gzip", folder / "text"});
  const std::string member = read_file(folder / "text.gz");
  const auto answer = [&](const std::string& encoding, const std::string& body) {
    http::Server peer([&](http::Request&) {
      return http::Response{.headers = {{"Content-Encoding", encoding}}, .body = body};
    });
    return result_of(client.get("http://" + peer.listen("0").to_string())).body;
  };
  EXPECT_TRUE(answer("gzip", member + member) == text + text);
  EXPECT_THROW(answer("gzip", member + member.substr(0, member.size() - 1)), http::ClientError);
  EXPECT_EQ(answer("gzip", ""), "");

  const std::string bare("\xcb\xc8\x04\x00", 4);
  EXPECT_EQ(answer("deflate", bare), "hi");
  EXPECT_EQ(answer("deflate", bare + "\x1f" + "sum"), "hi");
  EXPECT_TRUE(answer("gzip", member + "\r\n") == text);
  EXPECT_THAT([&] { answer("gzip", member + "more text"); },
              testing::ThrowsMessage<http::ClientError>(HasSubstr("extra bytes")));
  EXPECT_EQ(answer("deflate", "\x78\x9c" + bare + "\x01\x3b" + '\0' + "\xd2"), "hi");
}

TEST_F(HttpClient, AHandlerThatPassesOnAnOpenedResponseKeepsItsLength) {
  http::Server proxy([&](http::Request& request) {
    return client.open({.url = here + "/target", .method = request.method});
  });
  const std::string there = "http://" + proxy.listen("0").to_string();
  for (const char* method : {"GET", "HEAD"}) {
    EXPECT_EQ(
        result_of(client.fetch({.url = there, .method = method})).headers.get("Content-Length"),
        "7");
  }
}

TEST_F(HttpClient, AnErrorSaysWhetherTheRequestMayHaveRun) {
  const auto may_have_run = [](Promise<http::Response> response) {
    try {
      result_of(std::move(response));
    } catch (const http::ClientError& error) {
      return error.may_have_run;
    }
    throw std::logic_error("it did not fail");
  };
  const std::string nobody = "http://" + bench::free_address().to_string();
  EXPECT_FALSE(may_have_run(client.get("no URL")));
  EXPECT_FALSE(may_have_run(client.fetch({.url = nobody, .method = "POST", .body = "x"})));
  EXPECT_TRUE(may_have_run(client.get(here + "/go?to=" + nobody)));
  EXPECT_TRUE(may_have_run(answered_with("HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\ncut")));
}

}  // namespace
}  // namespace client_tests
