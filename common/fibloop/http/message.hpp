// A request as a handler gets it, and a response as a handler or the client gives it.
#pragma once

#include <charconv>
#include <limits>
#include <stdexcept>
#include <vector>

#include <fmt/format.h>

#include <fibloop/async/operation.hpp>
#include <fibloop/http/headers.hpp>
#include <fibloop/io/transport.hpp>

namespace fibloop::http {

/// A body of any length. Each call gives the next piece, and an empty piece is the end. It is not
/// called again until there is room for more, and that is all the backpressure it needs.
/// One of your own may return a Promise.
using BodySource = Function<Operation<std::string>()>;

/// What a path has in the place of a route's "{name}" or "{name...}", decoded.
struct Parameter {
  std::string name{};
  std::string value{};
};

struct Request {
  std::string method{};
  std::string target{};  ///< As it was sent: "/a%20b?x=1".
  std::string path{};    ///< Decoded, and without the query: "/a b". No segment is "." or "..".
  Headers headers{};
  std::string body{};  ///< All of it, unless it is streamed.
  BodySource read{};   ///< Set for the requests that `ServerOptions::stream_body_if` picks.
  std::vector<Parameter> parameters{};  ///< Set by a Router, in the order of the pattern.
  os::Address client{};  ///< The other end of the connection. Behind a proxy, that is the proxy.

  /// The value for the route's "{name}". Throws std::logic_error if the route has no such name.
  const std::string& parameter(std::string_view name) const;
  /// The decoded value of the query's first parameter with that name.
  std::optional<std::string> query(std::string_view name) const;
};

struct Response {
  int status = 200;
  Headers headers{};
  std::string body{};
  BodySource read{};  ///< If set, the body comes from here instead.
  /// How many bytes `read` will give; if it gives more or fewer, the response is broken off. In
  /// answer to HEAD it needs no `read`, and says how long the body of a GET would be.
  std::optional<std::uint64_t> length{};
  /// For a `read` that could go on for ever, to make it end. A server that shuts down calls it once
  /// its handlers have ended.
  Callback on_shutdown{};
  /// With status 101: gets the connection, and any bytes that came after the request.
  Function<void(Connection, std::string_view)> upgrade{};
  /// From the client: where it came from after any redirects, without a user or a password.
  std::string url{};
};

/// A handler throws this to answer with a status and a message that the client may see.
struct Refusal : std::runtime_error {
  Refusal(int code, const std::string& message, Headers fields = {})
      : std::runtime_error(message), status(code), headers(std::move(fields)) {}
  Response response() const {
    return {.status = status, .headers = headers, .body = std::string(what()) + '\n'};
  }

  int status;
  Headers headers;  ///< Such as Retry-After or WWW-Authenticate.
};

/// Makes any text safe as one segment of a path or one value in a query. No encoding lets "." or
/// ".." be a segment, so the client and the server both refuse a path with what this gives for
/// those.
std::string percent_encode(std::string_view text);
/// A "%" without two hexadecimal digits stays as it is. Throws a Refusal with 400 for "%00".
std::string percent_decode(std::string_view text);

/// Reads a decimal number that a client has sent. Throws a Refusal with 400 for anything else.
template <std::integral Integer = std::int64_t>
Integer to_integer(std::string_view text) {
  Integer number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error == std::errc{} && end == text.data() + text.size()) return number;
  using Limits = std::numeric_limits<Integer>;
  throw Refusal(400, fmt::format("{:?} is not a whole number from {} to {}", text.substr(0, 40),
                                 Limits::min(), Limits::max()));
}

}  // namespace fibloop::http
