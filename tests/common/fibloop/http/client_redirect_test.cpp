// How the HTTP client follows redirects.

#include <common/fibloop/http/client_fixture.hpp>

namespace client_tests {
namespace {

TEST_F(HttpClientAndNginx, RequestsShareAConnectionAndFollowRedirects) {
  EXPECT_EQ(result_of(client.get(url("/count"))).body, "GET good.test 1");
  EXPECT_EQ(result_of(client.fetch({.url = url("/count"), .method = "DELETE"})).body,
            "DELETE good.test 2");
  const http::Response head = result_of(client.fetch({.url = url("/sparse"), .method = "HEAD"}));
  EXPECT_EQ(head.headers.get("content-length"), std::to_string(huge_size));
  EXPECT_EQ(result_of(client.get(url("/moved"))).body, "GET good.test 5");
  EXPECT_EQ(result_of(client.get(url("/absent"))).status, 404);
  EXPECT_EQ(result_of(client.get(fmt::format("HTTP://Other.Test.:{}/count", plain))).status, 200);
}

TEST_F(HttpClient, ARedirectToAnotherOriginDropsEveryCredential) {
  const auto headers_after = [&](const std::string& to) {
    return result_of(
               client.fetch({.url = "http://me:secret@" + here.substr(7) + "/go?to=" + to,
                             .headers = {{"Cookie", "a=1"}, {"X-Key", "k"}, {"Accept", "x/y"}}}))
        .headers;
  };
  const http::Headers same = headers_after("/echo");
  EXPECT_TRUE(same.get("Authorization") && same.get("Cookie") && same.get("X-Key"));
  const std::string other = server.listen("0").to_string();
  for (const std::string& to : {"http://" + other, "//" + other}) {
    const http::Headers kept = headers_after(to);
    EXPECT_FALSE(kept.get("Authorization") || kept.get("Cookie") || kept.get("X-Key")) << to;
    EXPECT_EQ(kept.get("Accept"), "x/y");
  }
}

TEST_F(HttpClient, RedirectsAreBoundedStayOnHttpAndKeepTheBodyOnlyIfTheySaySo) {
  EXPECT_EQ(failure_of<http::ClientError>(client.get(here + "/go")), "more than 5 redirects");
  EXPECT_EQ(handled, 6);
  EXPECT_EQ(result_of(http::Client({.max_redirects = 0}).get(here + "/go")).status, 302);
  EXPECT_THAT(failure_of<http::ClientError>(client.get(here + "/go?to=file:///dev/null")),
              HasSubstr("scheme"));
  const auto post = [&](int status) {
    const std::string url = fmt::format("{}/go?to=/&status={}", here, status);
    return result_of(client.fetch({.url = url, .method = "POST", .body = "x"})).body;
  };
  EXPECT_EQ(post(303), "GET ");
  EXPECT_EQ(post(307), "POST x");
}

TEST_F(HttpClient, ALocationWithASpaceOrAnAccentIsFollowed) {
  const std::string to = http::percent_encode("/target/a b/\u00e9?c d");
  EXPECT_EQ(result_of(client.get(here + "/go?to=" + to)).body, "/target/a%20b/%C3%A9?c%20d");
  EXPECT_EQ(result_of(client.get(here + "/target/\u00e9")).body, "/target/%C3%A9");
}

TEST_F(HttpClient, AResponseNamesItsFinalUrlButNoPassword) {
  EXPECT_EQ(result_of(client.get(here)).url, here + "/");
  const std::string first = "HTTP://me:secret@" + address.to_string() + "/a/../go?to=";
  const std::string to = http::percent_encode("target/./a b?c=@#d");
  EXPECT_EQ(result_of(client.get(first + to)).url, here + "/target/a%20b?c=@#d");
  const std::string other = "http://" + server.listen("0").to_string() + "/b";
  EXPECT_EQ(result_of(client.open({.url = first + other})).url, other);
  EXPECT_EQ(result_of(http::Client({.max_redirects = 0}).get(first + "/b")).url,
            here + "/go?to=/b");
}

TEST_F(HttpClient, TheBodyOfARedirectIsNotWaitedForAndDoesNotCount) {
  const std::string head = "HTTP/1.1 302 Found\r\nContent-Length: 99999999\r\nLocation: " + here;
  EXPECT_EQ(result_of(answered_with(head + "\r\n\r\n")).body, "GET ");
}

TEST_F(HttpClient, ASlashInAFragmentIsNoPartOfThePath) {
  EXPECT_EQ(result_of(client.get(here + "/go?to=target#/users/7")).body, "/target");
}

}  // namespace
}  // namespace client_tests
