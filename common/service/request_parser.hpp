// Cuts one connection's byte stream into requests. TCP keeps the order of bytes but not the
// boundaries between writes: a read may hold half a request, or a thousand.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include <service/request.hpp>

namespace service {

/// What ends a request.
enum class Framing : std::uint8_t {
  line,  ///< A newline.
  read,  ///< A newline, or the end of a read that did not fill its buffer.
};

struct Protocol {
  int max_n = 45;
  Framing framing = Framing::line;
};

/// Holds at most one line's worth of bytes, whatever it is fed.
class RequestParser {
 public:
  explicit RequestParser(Protocol protocol = {}) : protocol_(protocol) {}

  /// Takes the bytes of one read and returns the requests that they complete.
  /// No bytes means the end of input, which completes an unterminated last line.
  std::vector<Request> feed(std::string_view bytes);

  /// Whether the input has ended.
  bool finished() const { return finished_; }

 private:
  void extend_line(std::string_view piece, std::vector<Request>& requests);
  void finish_line(std::string_view piece, std::vector<Request>& requests);

  std::string line_;  // The start of a line whose end has not arrived.
  Protocol protocol_;
  bool skipping_ = false;  // The current line was too long, and has had its error.
  bool opened_ = false;
  bool finished_ = false;
};

}  // namespace service
