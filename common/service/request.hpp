// One line of the protocol, and the reply to it.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include <fmt/format.h>

namespace service {

/// The longest line that may hold a request, not counting its line ending.
inline constexpr std::size_t max_line_size = 1024;

/// Why a line is refused.
enum class Fault : std::uint8_t { none, not_a_number, negative, fraction, too_large, too_long };

struct Request {
  int n = 0;  ///< With Fault::too_large, the limit that was passed.
  Fault fault = Fault::none;

  bool operator==(const Request&) const = default;
};

/// Reads one line, given without its newline. A blank line is no request.
std::optional<Request> parse_request(std::string_view line, int max_n);

/// Whether computing the reply takes longer than a system call or a trip to another thread.
inline bool is_heavy(const Request& request) {
  return request.fault == Fault::none && request.n >= 20;
}

/// The line to send back: the fibonacci number, computed here and now, or "error: CAUSE".
std::string reply_to(const Request& request);

/// Like `reply_to`, but it calls `should_stop` every 0.1 ms or so, and gives nothing if told to
/// stop.
std::optional<std::string> reply_unless(const Request& request,
                                        const std::function<bool()>& should_stop);

/// Adds the line that `reply_to` would give to others that are to be sent together.
void append_reply(const Request& request, fmt::memory_buffer& replies);

}  // namespace service
