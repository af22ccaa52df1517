// The half of a session that writes: from a handler's response to the client's bytes.
#pragma once

#include <fibloop/http/detail/body_writer.hpp>
#include <fibloop/http/detail/parser.hpp>

namespace fibloop::http::detail {

/// The response that stands for a failure: a Refusal's own, or else a 500 that says nothing. In
/// that case the error is logged with the request.
Response response_to(const std::exception_ptr& error, const Request& request);

/// Puts a 500 in the place of a response whose status or length cannot be right.
void replace_if_unusable(Response& response, const Request& request, const Framing& framing);

/// Writes one response.
class ResponseWriter {
 public:
  /// `framing` is the request's. The stream must last while the writer is used.
  ResponseWriter(BasicStream& stream, const Response& response, const Framing& framing);

  /// Whether the body comes from the response's `read`, through `write_piece`.
  bool streams() const { return sends_body_ && has_source_; }
  /// Whether the connection serves another request after this one.
  bool keeps_alive() const { return keep_alive_; }
  /// Call it before `start`, so that the head can say so.
  void make_last() { keep_alive_ = false; }

  /// Writes the head, and the body too unless it `streams`. It adds the date, a default type, and
  /// the fields that say where the body ends and whether the connection does.
  void start(const Response& response);
  /// If the source is a static file of just the response's length, it may then write to the socket
  /// itself. The stream must last for as long as the source is called.
  void allow_sendfile(BodySource& source);
  /// An empty piece is the end. Throws std::length_error if they do not add up to a given `length`.
  void write_piece(std::string piece);
  /// Ends the connection so that the client can tell that a streamed body is not whole.
  void end_early();

 private:
  /// HTTP/1.0 has no chunks, so only a close can end a body of unknown length.
  bool ends_by_closing() const { return streams() && http_1_0_ && !length_; }

  BasicStream& stream_;
  std::optional<std::uint64_t> length_;
  BodyWriter body_;
  bool http_1_0_;
  bool sends_body_;
  bool has_source_;
  bool keep_alive_;
  bool sends_file_ = false;  // The pieces are then only a part of the body.
};

}  // namespace fibloop::http::detail
