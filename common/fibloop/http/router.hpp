// Picks a request's handler by its method and its path.
#pragma once

#include <fibloop/async/spawn.hpp>
#include <fibloop/http/server.hpp>

namespace fibloop::http {

/// A table of routes, and itself a Handler: `Server server(router)`. Copies refer to the same
/// table, which keeps its handlers in place, so a coroutine lambda may use its captures.
///
/// A pattern is a path, in which a whole segment may be a parameter:
///
///   /users/new          this path alone
///   /users/{id}         any one segment that is not empty, as `request.parameter("id")`
///   /files/{path...}    all the rest, which may be empty; it must come last
///
/// Where several routes match, the first segment in which they differ decides, in the order above.
/// With no route for the path the answer is 404, and with none for the method it is 405.
class Router {
 public:
  Router();

  /// Throws std::invalid_argument for a bad pattern, or one that the method has already.
  void add(std::string_view method, std::string_view pattern, Handler handler);

  /// It also answers HEAD, unless that has a route of its own.
  void get(std::string_view pattern, Handler handler) { add("GET", pattern, std::move(handler)); }
  void post(std::string_view pattern, Handler handler) { add("POST", pattern, std::move(handler)); }
  void put(std::string_view pattern, Handler handler) { add("PUT", pattern, std::move(handler)); }
  void patch(std::string_view pattern, Handler handler) {
    add("PATCH", pattern, std::move(handler));
  }
  void del(std::string_view pattern, Handler handler) {
    add("DELETE", pattern, std::move(handler));
  }

  /// Matches the request's `target`, sets its `parameters`, and calls the handler.
  Reply operator()(Request& request) const;

 private:
  struct Table;
  Table& table() const;

  std::shared_ptr<Table> table_;
};

/// A handler that runs `handler(request)` in a fiber of its own, where it may `await`.
template <typename Blocking>
Handler in_fiber(Blocking handler) {
  return [handler = std::move(handler)](Request& request) mutable {
    return spawn([&handler, &request]() -> Response { return handler(request); });
  };
}

}  // namespace fibloop::http
