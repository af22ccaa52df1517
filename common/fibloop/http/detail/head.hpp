// The grammar of a request's head (RFC 9112), which is:
//
//   METHOD TARGET HTTP/1.1 CRLF
//   NAME: VALUE CRLF              any number of times
//   CRLF
//
// It allows nothing else, such as a bare LF or a folded line: where a proxy and we could read the
// same bytes in two ways, one request could hide in another.
#pragma once

#include <fibloop/http/message.hpp>

namespace fibloop::http::detail {

/// What a request's head says about its body and its connection.
struct Framing {
  bool http_1_0 = false;
  bool head_only = false;  ///< The method is HEAD.
  bool keep_alive = false;
  bool expects_continue = false;
  bool chunked = false;
  std::uint64_t content_length = 0;  ///< Zero if it is chunked.
};

/// Reads one head. It throws Refusal at the first thing that is wrong, even in a partial head.
class HeadParser {
 public:
  HeadParser(std::string_view input, Framing& framing) : rest_(input), framing_(framing) {
    framing_ = {};
  }

  /// Sets the request's method, target and headers, and the framing. Returns false if the input
  /// ends too early.
  bool parse(Request& request);

  /// After a whole head: the input that follows it.
  std::string_view rest() const { return rest_; }

 private:
  // Each returns false if the input ends too early.
  bool take_request_line(Request& request);
  bool take_field();
  bool take_token(std::string_view& token, char separator, const char* what);
  bool take_exactly(std::string_view expected, const char* what);

  std::string_view take(std::size_t size);
  void note_field(std::string_view name, std::string_view raw_value);
  void note_connection(std::string_view list);
  void note_content_length(std::string_view value);
  void conclude();

  std::string_view rest_;
  Framing& framing_;
  int hosts_ = 0;
  bool has_content_length_ = false;
  bool asks_to_close_ = false;
  bool asks_to_keep_alive_ = false;
};

}  // namespace fibloop::http::detail
