// Which handler a request reaches, and with which parameters.

#include <fibloop/http/router.hpp>

#include <thread>

#include <common/fibloop/http/server_fixture.hpp>

namespace http_tests {
namespace {

class HttpRouter : public HttpServer {
 protected:
  /// The route answers with its own pattern, and the parameters that it got.
  void add(const std::string& method, const std::string& pattern) {
    routes.add(method, pattern, [text = method + ' ' + pattern](const http::Request& request) {
      http::Response response{.body = text};
      for (const auto& [name, value] : request.parameters) {
        response.body += fmt::format(" {}=<{}>", name, value);
      }
      return response;
    });
  }

  std::string reply_to(std::string_view line) { return ask(address, head(line)); }

  /// The status and the body.
  std::string answer_to(std::string_view line) {
    const std::string reply = reply_to(line);
    return reply.substr(9, 4) + reply.substr(reply.find("\r\n\r\n") + 4);
  }

  http::Router routes;
  os::Address address = start_with(routes);
};

TEST_F(HttpRouter, ALiteralBeatsAParameterWhichBeatsAWildcardInWhateverOrderTheyCame) {
  for (const char* pattern :
       {"/{all...}", "/users/{id}", "/users/new", "/users/{name}/posts", "/"}) {
    add("GET", pattern);
  }
  add("DELETE", "/users/{who}");
  EXPECT_EQ(answer_to("GET /"), "200 GET /");
  EXPECT_EQ(answer_to("GET /users/new?a=/b"), "200 GET /users/new");
  EXPECT_EQ(answer_to("GET /users/7"), "200 GET /users/{id} id=<7>");
  EXPECT_EQ(answer_to("GET http://host/users/7"), "200 GET /users/{id} id=<7>");
  EXPECT_EQ(answer_to("GET http://host?a=/b"), "200 GET /");
  EXPECT_EQ(answer_to("GET /users/new/posts"), "200 GET /users/{name}/posts name=<new>");
  EXPECT_EQ(answer_to("DELETE /users/new"), "200 DELETE /users/{who} who=<new>");
  EXPECT_EQ(answer_to("GET /users/"), "200 GET /{all...} all=<users/>");
  EXPECT_EQ(answer_to("GET /users/7/x"), "200 GET /{all...} all=<users/7/x>");
}

TEST_F(HttpRouter, APathIsDecodedOnceAndAfterItIsSplit) {
  add("GET", "/café/{a}/{b}");
  add("GET", "/files/{path...}");
  EXPECT_EQ(answer_to("GET /caf%C3%a9/x%2Fy/%2520+"), "200 GET /café/{a}/{b} a=<x/y> b=<%20+>");
  EXPECT_EQ(answer_to("GET /files/a%20b/c"), "200 GET /files/{path...} path=<a b/c>");
  EXPECT_EQ(answer_to("GET /files/"), "200 GET /files/{path...} path=<>");
  EXPECT_EQ(answer_to("GET /files%2Fa"), "404 no such page\n");
  EXPECT_THAT(answer_to("GET /files/..%2Fa"), StartsWith("400"));
}

TEST_F(HttpRouter, WithoutARouteTheAnswerSaysWhatThereIs) {
  add("GET", "/users/new");
  add("PUT", "/users/{id}");
  add("GET", "/docs/{path...}");
  EXPECT_THAT(reply_to("POST /users/new"),
              AllOf(StartsWith("HTTP/1.1 405"), HasSubstr("\r\nAllow: GET, HEAD, PUT\r\n")));
  EXPECT_THAT(reply_to("HEAD /users/7"), HasSubstr("\r\nAllow: PUT\r\n"));
  EXPECT_EQ(answer_to("GET /users"), "404 no such page\n");
  EXPECT_EQ(answer_to("GET /users/new/"), "404 no such page\n");
  EXPECT_THAT(reply_to("GET /docs?a=1"),
              AllOf(StartsWith("HTTP/1.1 307"), HasSubstr("\r\nLocation: ./docs/?a=1\r\n")));
  EXPECT_EQ(answer_to("OPTIONS *"), "204 ");
}

TEST_F(HttpRouter, GetAnswersHeadUnlessThatHasItsOwnRoute) {
  add("GET", "/a");
  EXPECT_THAT(reply_to("HEAD /a"), EndsWith("Content-Length: 6\r\n\r\n"));
  add("HEAD", "/a");
  EXPECT_THAT(reply_to("HEAD /a"), EndsWith("Content-Length: 7\r\n\r\n"));
}

TEST_F(HttpRouter, ABadOrRepeatedRouteIsRefusedAtOnce) {
  add("GET", "/a/{id}");
  const std::vector<std::array<std::string, 3>> cases{
      {"GET", "/a/{name}", "same requests as the earlier GET /a/{id}"},
      {"get", "/", "capitals"},
      {"GET,POST", "/", "one method"},
      {"GET", "", "start with /"},
      {"GET", "/a?b=1", "request.query"},
      {"GET", "/a%20b", "percent-encoding"},
      {"GET", "/a//b", "empty segment"},
      {"GET", "/a ", "space"},
      {"GET", "/a/..", ".. segment"},
      {"GET", "/a/:id", "written {name}"},
      {"GET", "/a/*", "{name...}"},
      {"GET", "/{id}.json", "whole segment"},
      {"GET", "/{}", "name is letters"},
      {"GET", "/{id:[0-9]+}", "name is letters"},
      {"GET", "/{a}/{a}", "same name"},
      {"GET", "/{rest...}/", "must come last"}};
  for (const auto& row : cases) {
    EXPECT_THAT([&] { add(row[0], row[1]); },
                ThrowsMessage<std::invalid_argument>(HasSubstr(row[2])));
  }
  EXPECT_THROW(routes.get("/", nullptr), std::invalid_argument);
  std::jthread([&] { EXPECT_THROW(add("GET", "/"), std::logic_error); });
}

TEST_F(HttpRouter, ATypoInAParametersNameIsReportedWithTheNamesThatThereAre) {
  routes.get("/users/{id}", [](const http::Request& request) {
    return http::Response{.body = request.parameter("di")};
  });
  EXPECT_EQ(answer_to("GET /users/7"), "500 internal server error\n");
  EXPECT_EQ(logged, R"(the route for GET "/users/7" has no parameter {di}; it has {id})");
}

TEST_F(HttpRouter, WaitingHandlersKeepTheirCapturesThoughRoutesAreAddedAndTheRouterGoes) {
  const std::string long_text(100, '.');
  routes.get("/coroutine/{n}",
             [this, long_text](http::Request& request) -> Promise<http::Response> {
               ++handled;
               co_await gate.promise();
               co_return http::Response{.body = long_text + request.parameter("n") + ']'};
             });
  routes.get(
      "/fiber/{n}", http::in_fiber([this](http::Request& request) {
        ++handled;
        await(gate.promise());
        return http::Response{.body = std::to_string(handled) + request.parameter("n") + ']'};
      }));
  RawClient first(address);
  RawClient second(address);
  first.send(head("GET /coroutine/a"));
  second.send(head("GET /fiber/b"));
  run_until([&] { return handled == 2; });
  for (const char* method : {"POST", "PUT", "PATCH"}) add(method, "/fiber/{n}");
  routes = {};
  gate.resolve();
  EXPECT_THAT(first.read_through("]"), EndsWith(long_text + "a]"));
  EXPECT_THAT(second.read_through("]"), EndsWith("2b]"));
}

TEST_F(HttpServer, AHandlerCanAwaitARouterWhetherThatAnswersAtOnceOrLater) {
  http::Router table;
  table.get("/now", [](http::Request&) { return http::Response{.body = "now"}; });
  table.get("/later", [](http::Request&) {
    return sleep(1ms).then([] { return http::Response{.body = "later"}; });
  });
  const auto in_a_coroutine = [table](http::Request& request) -> Promise<http::Response> {
    http::Response response = co_await table(request);
    response.body += '!';
    co_return response;
  };
  const auto in_a_fiber = [table](http::Request& request) {
    return http::Response{.body = await(table(request)).body + '!'};
  };
  for (const bool fiber : {false, true}) {
    const os::Address address =
        start_with(fiber ? http::in_fiber(in_a_fiber) : http::Handler(in_a_coroutine));
    EXPECT_THAT(ask(address, head("GET /now") + head("GET /later")),
                AllOf(HasSubstr("now!"), EndsWith("later!")));
  }
}

}  // namespace
}  // namespace http_tests
