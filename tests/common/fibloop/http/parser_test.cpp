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
      {chunked + "0\r\nA: " + std::string(99, 'x') + "\r\nB: " + std::string(99, 'x') + "\r\n\r\n",
       "431"},
      {post + "Long: " + std::string(200, 'x') + "\r\n\r\n", "431"},
      {post + "Transfer-Encoding: gzip\r\n\r\n", "400"},
      {post + "Transfer-Encoding: gzip, chunked\r\n\r\n", "400"},
      {post + "Transfer-Encoding: chunked\r\nContent-Length: 1\r\n\r\n", "400"},
      {post + "Content-Length: 1\r\nTransfer-Encoding: chunked\r\n\r\n", "400"},
      {post + "Content-Length: 1\r\nContent-Length: 2\r\n\r\n", "400"},
      {post + "Content-Length: -1\r\n\r\n", "400"},
      {post + "Content-Length : 1\r\n\r\n", "400"},
      {post + "Content-Length: +1\r\n\r\n", "400"},
      {post + "Content-Length: 1, 1\r\n\r\n", "400"},
      {post + "Content-Length:\r\n\r\n", "400"},
      {post + "Content-Length: 18446744073709551616\r\n\r\n", "400"},
      {post + "content-length:\t1 \r\nCONTENT-LENGTH:01\r\n\r\n!", "POST / !;"},
      {post + "Transfer-Encoding: chunked\r\nTransfer-Encoding: chunked\r\n\r\n", "400"},
      {post + "Transfer-Encoding:\r\n chunked\r\n\r\n", "400"},
      {post + "Folded: a\r\n\tb\r\n\r\n", "400"},
      {post + "Bare: a\rContent-Length: 1\r\n\r\n", "400"},
      {post + "Connection: close now\r\n\r\n", "400"},
      {post + "Connection: ,a , close,\r\n\r\n", "POST / ;"},
      {post + ": a\r\n\r\n", "400"},
      {post + "\rx", "400"},
      {" / HTTP/1.0\r\n\r\n", "400"},
      {"GET  HTTP/1.0\r\n\r\n", "400"},
      {"GET /\t HTTP/1.0\r\n\r\n", "400"},
      {"GET / HTTP/1.2\r\nHost: a\r\n\r\n", "400"},
      {"GET / HTTP/1.10\r\nHost: a\r\n\r\n", "400"},
      {post + "Host: b\r\n\r\n", "400"},
      {post + "Expect: more\r\n\r\n", "417"},
      {"POST / HTTP/1.0\r\nTransfer-Encoding: chunked\r\n\r\n", "400"},
      {"GET / HTTP/1.1\r\n\r\n", "400"},
      {"GET / HTTP/1.1\nHost: a\n\n", "400"},
      {"GET / HTTP/1.1\r\nHost: a\n\n", "400"},
      {"GET /%0 HTTP/1.0\r\n\r\n", "GET /%0 ;"},
      {"GET /%00 HTTP/1.0\r\n\r\n", "400"},
      {"GET a HTTP/1.0\r\n\r\n", "400"},
      {"GET / \r\n\r\n", "400"},
      {"GET /" + std::string(200, 'x') + " HTTP/1.0\r\n\r\n", "414"},
      {"30\n", "400"}};
  for (const auto& [bytes, meaning] : cases) {
    for (std::size_t size = 1; size <= bytes.size(); ++size) {
      ASSERT_EQ(meaning_of(bytes, size), meaning) << bytes << "\nin pieces of " << size;
    }
  }
}

/// The Host and the path that a handler sees, or the status of the refusal.
std::string destination_of(const std::string& line, const std::string& host = "a") {
  std::string seen;
  const std::string bytes = line + " HTTP/1.1\r\nHost: " + host + "\r\n\r\n";
  const int status = support::parse_in_pieces(bytes, 100, [&](const http::Request& request) {
    seen = std::string(*request.headers.get("Host")) + ' ' + request.path;
  });
  return status == 0 ? seen : std::to_string(status);
}

TEST(HttpParser, NoHandlerSeesADotSegmentEncodedOrNot) {
  for (const std::string target : {"/..", "/../a", "/a/../b", "/a/..?b", "/%2e%2E/a", "/a/.%2e",
                                   "/a%2F..%2Fb", "/./a", "/a/.", "http://a/../b"}) {
    EXPECT_EQ(destination_of("GET " + target), "400") << target;
  }
  for (const std::string dots : {".", "..", "../a"}) {
    EXPECT_EQ(destination_of("GET /files/" + http::percent_encode(dots)), "400") << dots;
  }
  EXPECT_EQ(destination_of("GET /.a/..b/c../...?d=/../"), "a /.a/..b/c../...");
}

TEST(HttpParser, ATargetIsAPathOrAUrlWhoseHostReplacesTheHeader) {
  EXPECT_EQ(destination_of("GET HTTP://b:81/c?d"), "b:81 /c");
  EXPECT_EQ(destination_of("GET https://[::1]?c=/d"), "[::1] /");
  EXPECT_EQ(destination_of("OPTIONS *"), "a *");
  EXPECT_EQ(destination_of("CONNECT b:443"), "501");
  for (const std::string target :
       {"ftp://b/c", "b/c://d/e", "://b/", "http:///c", "http://me@b/", "b:80", "*", "/a#b"}) {
    EXPECT_EQ(destination_of("GET " + target), "400") << target;
  }
}

TEST(HttpParser, HostMustBeANameOrAnAddress) {
  for (const std::string host : {"A-b.test.", "a_b:80", "127.0.0.1:", "[::1]", "[::1]:80", ""}) {
    EXPECT_EQ(destination_of("GET /", host), host + " /");
  }
  for (const std::string host :
       {"a b", "a/b", "me@a", "a:b", "a:1:2", ":80", "::1", "[::1", "[a]", "a?b", "<a>", "a\\b"}) {
    EXPECT_EQ(destination_of("GET /", host), "400") << host;
  }
}

TEST(HttpParser, ItAcceptsJustTheHeadersThatAddDoes) {
  for (int code = 0; code < 256; ++code) {
    const std::string text = "a"s + static_cast<char>(code) + 'b';
    for (const http::Field field : {http::Field{text, "1"}, http::Field{"A", text}}) {
      if (code == ':' && field.name == text) continue;  // There it ends the name.
      const std::string line = std::string(field.name) + ": " + std::string(field.value);
      const bool parsed = meaning_of("GET / HTTP/1.0\r\n" + line + "\r\n\r\n", 100) != "400";
      EXPECT_EQ(parsed, outcome_of([&] { http::Headers{field}; }).ok()) << code;
    }
  }
}

// Values are scanned sixteen bytes at a time.
TEST(HttpParser, AControlCharacterIsFoundAtEveryPlaceInALongValue) {
  for (std::size_t at = 0; at < 40; ++at) {
    for (const char byte : "\0\n\r\x1f\x7f\t ~\x80\xff"s) {
      std::string value(40, 'x');
      value[at] = byte;
      const bool allowed = "\t ~\x80\xff"s.find(byte) != std::string::npos;
      EXPECT_EQ(meaning_of("GET / HTTP/1.0\r\nA: " + value + "\r\n\r\n", 100),
                allowed ? "GET / ;" : "400");
    }
  }
}

TEST(HttpParser, AValueHasNoSpacesOrTabsAroundIt) {
  std::string seen;
  const std::string bytes = "GET / HTTP/1.0\r\nA:b\r\nC: \t d  e\t \r\nF: \r\n\r\n";
  support::parse_in_pieces(bytes, 100, [&](const http::Request& request) {
    for (const auto [name, value] : request.headers)
      seen.append(name).append("=").append(value) += ';';
  });
  EXPECT_EQ(seen, "A=b;C=d  e;F=;");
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
  EXPECT_EQ(http::Request{.target = "/?a=" + http::percent_encode("..")}.query("a"), "..");
}

}  // namespace
