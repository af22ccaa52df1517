// Cuts one connection's byte stream into requests. TCP keeps the order of bytes but not the
// boundaries between writes: a read may hold half a request, or a thousand.
#pragma once

#include <cstdint>
#include <optional>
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

  /// The same, but it calls `handle` with each request, and so needs no memory for them.
  template <typename Handler>
  void feed(std::string_view bytes, Handler handle) {
    const bool ends_line = begin_read(bytes);
    while (!bytes.empty()) {
      if (const std::optional<int> n = take_plain_line(bytes)) {
        handle(Request{.n = *n});
      } else if (const std::optional<Request> request = take_line(bytes)) {
        handle(*request);
      }
    }
    if (!ends_line) return;
    if (const std::optional<Request> last = finish_line({})) handle(*last);
  }

  /// Whether the input has ended.
  bool finished() const { return finished_; }

 private:
  /// A short cut, as nearly every line is a digit or two and nothing else. If the next one is, this
  /// removes it from `bytes` and returns its n.
  std::optional<int> take_plain_line(std::string_view& bytes) const {
    if (!line_.empty()) return std::nullopt;
    int n = 0;
    std::size_t size = 0;
    while (size < 2 && size < bytes.size() && bytes[size] >= '0' && bytes[size] <= '9') {
      n = n * 10 + (bytes[size++] - '0');
    }
    const bool is_plain = size > 0 && size < bytes.size() && bytes[size] == '\n';
    if (!is_plain || n > protocol_.max_n) return std::nullopt;
    bytes.remove_prefix(size + 1);
    return n;
  }

  /// Returns whether the end of this read also ends a line.
  bool begin_read(std::string_view bytes);
  /// Removes a line from `bytes`, or all of them if they hold no newline.
  std::optional<Request> take_line(std::string_view& bytes);
  std::optional<Request> extend_line(std::string_view piece);
  std::optional<Request> finish_line(std::string_view piece);

  std::string line_;  // The start of a line whose end has not arrived.
  Protocol protocol_;
  bool skipping_ = false;  // The current line was too long, and has had its error.
  bool opened_ = false;
  bool finished_ = false;
};

}  // namespace service
