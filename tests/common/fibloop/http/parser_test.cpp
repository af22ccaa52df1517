// Headers, URLs and the request parser, without sockets.

#include <gmock/gmock.h>

#include <common/fibloop/http/parse_in_pieces.hpp>

namespace {
using namespace fibloop;
using namespace std::string_literals;

/// "METHOD PATH BODY;" for each request, and then the status of a refusal if there is one.
std::string meaning_of(std::string_view bytes, std::size_t piece_size) {
  std::string summary;
  const int status = support::parse_in_pieces(bytes, piece_size, [&](const http::Request& request) {
    summary += request.method + ' ' + request.path + ' ' + request.body + ';';
    EXPECT_FALSE(request.headers.get("Trailing"));
  });
  return status == 0 ? summary : summary + std::to_string(status);
}

TEST(HttpParser, EachRequestMeansTheSameHoweverItIsSplit) {
  const std::string post = "POST / HTTP/1.1\r\nHost: a\r\n";
  const std::string chunked = post + "Transfer-Encoding: chunked\r\n\r\n";
  const std::vector<std::pair<std::string, std::string>> cases{
      {"GET /a%20b?c=%zz HTTP/1.0\r\n\r\n\r\nGET / HTTP/1.0\r\n\r\n", "GET /a b ;GET / ;"},
      {"GET http://a/b?c HTTP/1.1\r\nhOST: a\r\nEmpty:\r\n\r\n", "GET /b ;"},
      {post + "Content-Length: 2\r\n\r\nhi" + post + "\r\n", "POST / hi;POST / ;"},
      {chunked + "1;x=y\r\na\r\n2\r\nbc\r\n0\r\nTrailing: 1\r\n\r\n", "POST / abc;"},
      {chunked + "0\r\n\r\n", "POST / ;"},
      {chunked + "0\r\nContent-Length: 5\r\n\r\n", "400"},
      {chunked + "1\r\nabc\r\n0\r\n\r\n", "400"},
      {chunked + "fffffffffffffffff\r\n", "400"},
      {chunked + "1;" + std::string(200, 'x') + "\r\n", "431"},
      {chunked + "0\r\nTrailing: " + std::string(200, 'x') + "\r\n\r\n", "431"},
      {post + "Long: " + std::string(200, 'x') + "\r\n\r\n", "431"},
      {post + "Transfer-Encoding: gzip\r\n\r\n", "400"},
      {post + "Transfer-Encoding: gzip, chunked\r\n\r\n", "400"},
      {post + "Transfer-Encoding: chunked\r\nContent-Length: 1\r\n\r\n", "400"},
      {post + "Content-Length: 1\r\nTransfer-Encoding: chunked\r\n\r\n", "400"},
      {post + "Content-Length: 1\r\nContent-Length: 2\r\n\r\n", "400"},
      {post + "Content-Length: -1\r\n\r\n", "400"},
      {post + "Content-Length : 1\r\n\r\n", "400"},
      {post + "Host: b\r\n\r\n", "400"},
      {post + "Expect: more\r\n\r\n", "417"},
      {"POST / HTTP/1.0\r\nTransfer-Encoding: chunked\r\n\r\n", "400"},
      {"GET / HTTP/1.1\r\n\r\n", "400"},
      {"GET / HTTP/1.1\nHost: a\n\n", "400"},
      {"GET / HTTP/1.1\r\nHost: a\n\n", "400"},
      {"GET /%0 HTTP/1.0\r\n\r\n", "400"},
      {"GET /%00 HTTP/1.0\r\n\r\n", "400"},
      {"GET a HTTP/1.0\r\n\r\n", "400"},
      {"30\n", "400"}};
  for (const auto& [bytes, meaning] : cases) {
    for (std::size_t size = 1; size <= bytes.size(); ++size) {
      ASSERT_EQ(meaning_of(bytes, size), meaning) << bytes << "\nin pieces of " << size;
    }
  }
}

TEST(HttpHeaders, TextThatCouldStartAnotherHeaderIsRefused) {
  http::Headers headers{{"Kept", "1"}};
  for (const std::string& value : {"a\r\nB: c"s, "a\n"s, "a\r"s, "a\0"s}) {
    EXPECT_THROW(headers.set("Kept", value), std::invalid_argument);
    EXPECT_THROW(headers.add(value, "1"), std::invalid_argument);
  }
  EXPECT_THROW(headers.add("", "1"), std::invalid_argument);
  EXPECT_THROW(headers.add("A:B", "1"), std::invalid_argument);
  EXPECT_EQ(headers.get("Kept"), "1");
}

TEST(HttpHeaders, NamesMatchInAnyCaseAndMayRepeat) {
  http::Headers headers{{"List", "a, b"}, {"Other", "x:y"}, {"LIST", "c"}};
  EXPECT_EQ(headers.get("list"), "a, b");
  EXPECT_TRUE(headers.lists("list", "B") && headers.lists("list", "c"));
  EXPECT_FALSE(headers.lists("list", "x:y"));
  headers.set("list", *headers.get("other"));
  headers.remove("OTHER");
  EXPECT_EQ(headers.get("List"), "x:y");
  EXPECT_FALSE(headers.lists("list", "c") || headers.get("Other"));
}

TEST(HttpUrls, AnyTextSurvivesAQuery) {
  const std::string text = "a&b=c d+%/?#\xc3\xa9";
  const http::Request request{.target = "/?flag&form=x+y&text=" + http::percent_encode(text)};
  EXPECT_EQ(request.query("text"), text);
  EXPECT_EQ(request.query("form"), "x y");
  EXPECT_EQ(request.query("flag"), "");
  EXPECT_EQ(request.query("b"), std::nullopt);
}

}  // namespace
