#include <service/request_parser.hpp>

#include <algorithm>
#include <mutex>
#include <utility>

#include <fibloop/os/socket.hpp>
#include <service/log.hpp>

namespace service {
namespace {

// A client that never sends a newline would otherwise look just like one that stage 1 starves.
void hint_if_newline_is_missing(std::string_view first_bytes) {
  if (first_bytes.empty() || first_bytes.find_first_not_of("0123456789") != std::string::npos) {
    return;
  }
  static std::once_flag once;
  std::call_once(once, log,
                 "a client sent digits and no newline, so the server awaits one; "
                 "to answer such clients at once, use --framing read");
}

}  // namespace

std::vector<Request> RequestParser::feed(std::string_view bytes) {
  std::vector<Request> requests;
  requests.reserve(std::ranges::count(bytes, '\n'));
  feed(bytes, [&](Request request) { requests.push_back(request); });
  return requests;
}

bool RequestParser::begin_read(std::string_view bytes) {
  if (!std::exchange(opened_, true) && protocol_.framing == Framing::line) {
    hint_if_newline_is_missing(bytes);
  }
  finished_ = bytes.empty();
  // A full read was cut by our buffer and not by the client, perhaps in the middle of a number.
  return finished_ ||
         (protocol_.framing == Framing::read && bytes.size() != fibloop::os::Socket::read_size);
}

std::optional<Request> RequestParser::take_line(std::string_view& bytes) {
  const std::size_t end = bytes.find('\n');
  if (end == std::string_view::npos) return extend_line(std::exchange(bytes, {}));
  const std::string_view piece = bytes.substr(0, end);
  bytes.remove_prefix(end + 1);
  return finish_line(piece);
}

std::optional<Request> RequestParser::extend_line(std::string_view piece) {
  if (skipping_) return std::nullopt;
  line_ += piece.substr(0, max_line_size + 2 - line_.size());
  const std::size_t line_ending = line_.ends_with('\r') ? 1 : 0;
  if (line_.size() <= max_line_size + line_ending) return std::nullopt;
  skipping_ = true;
  return Request{.fault = Fault::too_long};
}

std::optional<Request> RequestParser::finish_line(std::string_view piece) {
  std::optional<Request> request;
  if (!line_.empty()) {
    request = extend_line(piece);
    piece = line_;
  }
  if (!skipping_) request = parse_request(piece, protocol_.max_n);
  line_.clear();
  skipping_ = false;
  return request;
}

}  // namespace service
