// The half of a session that reads: from a client's bytes to a request and its body, within limits.
#pragma once

#include <fibloop/async/operation_queue.hpp>
#include <fibloop/http/detail/parser.hpp>
#include <fibloop/http/server.hpp>

namespace fibloop::http::detail {

/// Each `read_` call drops what it has used from `input`. A request that is bad, too large or cut
/// short throws Refusal. `ended` says that no more input will come.
class RequestReader {
 public:
  explicit RequestReader(ServerOptions& options) : options_(options), parser_(options.max_head) {}

  /// Starts on the next request, and forgets the last. Returns whether its head is whole.
  bool read_head(std::string_view& input, bool ended);
  /// Call it while `wants_body`.
  void read_body(std::string_view& input, bool ended);

  /// The handler may change this in any way, so nothing here depends on what it holds afterwards.
  Request& request() { return request_; }
  const Framing& framing() const { return parser_.framing(); }
  /// Whether the handler takes the body in pieces, through `next_piece`.
  bool streamed() const { return body_.use != BodyUse::keep; }
  bool complete() const { return parser_.done(); }

  /// Whether more of the body should be read now. A streamed one is read only when it is asked for.
  bool wants_body() const {
    return body_.use == BodyUse::stream ? askers_.size() > 0 : !complete();
  }
  /// True once, if the client waits for "100 Continue" before it sends the body.
  bool take_expectation() {
    return framing().expects_continue && !std::exchange(body_.invited, true) && !complete();
  }
  /// When the client's time for the next KiB of the body runs out. Its clock starts at this call.
  TimePoint body_deadline();

  /// If it has to wait, it calls `ask_for_more`, which is to bring about a later `read_body`.
  Operation<std::string> next_piece(Callback ask_for_more);
  /// The handler has no more use for a streamed body: cancels `next_piece`, and drops the rest.
  void skip_body();

 private:
  enum class BodyUse : std::uint8_t { keep, stream, skip };

  /// All that belongs to one request's body.
  struct Body {
    BodyUse use = BodyUse::keep;
    bool invited = false;
    std::size_t bytes_on_the_clock = 0;
    Duration time_left{};
    std::optional<TimePoint> deadline;  // Set while the clock runs.
  };

  void restart_clock();
  void stop_clock();

  ServerOptions& options_;
  RequestParser parser_;
  Request request_;
  Body body_;
  std::string piece_;  // Of a streamed body: read, and not yet taken.
  OperationQueue askers_{{"an HTTP request's body"}};
};

}  // namespace fibloop::http::detail
