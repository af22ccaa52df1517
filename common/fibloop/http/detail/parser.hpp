// Turns bytes into requests, within bounds. HeadParser reads a head, and Beast a chunked body.
#pragma once

#include <fibloop/http/detail/head.hpp>

namespace fibloop::http::detail {

/// Each `read_` call drops what it has used from `input`. Pass the rest again, with more behind it.
/// A bad request throws Refusal, after which the connection's bytes mean nothing.
class RequestParser {
 public:
  /// `max_head` also bounds a chunk's size line, and the trailers.
  explicit RequestParser(std::size_t max_head);
  ~RequestParser();

  /// Starts on the next request. Returns whether its head is whole.
  bool read_head(std::string_view& input, Request& request);
  /// What the last head has said, as far as it has come.
  const Framing& framing() const { return framing_; }
  /// Appends as much of the body as there is.
  void read_body(std::string_view& input, std::string& body);
  /// After a head: whether the body has ended.
  bool done() const { return body_left_ == 0 && !chunks_; }

 private:
  class Chunks;

  std::size_t max_head_;
  Framing framing_;
  std::uint64_t body_left_ = 0;     // Of a body with a Content-Length.
  std::unique_ptr<Chunks> chunks_;  // Set until a chunked body has ended.
};

/// Whether a head ends in this text, with the right line ends or not.
bool has_blank_line(std::string_view text);

/// "Not Found" for 404.
std::string_view reason_for(int status);

}  // namespace fibloop::http::detail
