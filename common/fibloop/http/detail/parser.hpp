// Turns bytes into requests. Beast does the grammar; this adds the bounds and checks that it lacks.
#pragma once

#include <fibloop/http/message.hpp>

namespace fibloop::http::detail {

/// What a request's head says about its body and its connection.
struct Framing {
  bool http_1_0 = false;
  bool head_only = false;  ///< The method is HEAD.
  bool keep_alive = false;
  bool expects_continue = false;
  std::uint64_t content_length = 0;  ///< Zero if it is chunked.
};

/// Each `read_` call drops what it has used from `input`. Pass the rest again, with more behind it.
/// A bad request throws Refusal, after which the connection's bytes mean nothing.
class RequestParser {
 public:
  /// `max_head` also bounds a chunk's size line, and the trailers.
  explicit RequestParser(std::size_t max_head);
  ~RequestParser();

  /// Starts on the next request. Gives nothing until its head is whole.
  std::optional<Framing> read_head(std::string_view& input, Request& request);
  /// Appends as much of the body as there is.
  void read_body(std::string_view& input, std::string& body);
  /// After a head: whether the body has ended.
  bool done() const;

 private:
  class Grammar;

  std::size_t max_head_;
  std::unique_ptr<std::optional<Grammar>> grammar_;  // Beast's parser is good for one message.
};

/// Whether a head ends in this text, with the right line ends or not.
bool has_blank_line(std::string_view text);

/// "Not Found" for 404.
std::string_view reason_for(int status);

}  // namespace fibloop::http::detail
