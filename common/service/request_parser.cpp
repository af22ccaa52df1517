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
  if (!std::exchange(opened_, true) && protocol_.framing == Framing::line) {
    hint_if_newline_is_missing(bytes);
  }
  finished_ = bytes.empty();
  // A full read was cut by our buffer and not by the client, perhaps in the middle of a number.
  const bool ends_line = finished_ || (protocol_.framing == Framing::read &&
                                       bytes.size() != fibloop::os::Socket::read_size);

  std::vector<Request> requests;
  requests.reserve(std::ranges::count(bytes, '\n'));
  while (true) {
    const std::string_view piece(bytes.begin(), std::ranges::find(bytes, '\n'));
    if (piece.size() == bytes.size()) break;
    finish_line(piece, requests);
    bytes.remove_prefix(piece.size() + 1);
  }
  if (ends_line) {
    finish_line(bytes, requests);
  } else if (!bytes.empty()) {
    extend_line(bytes, requests);
  }
  return requests;
}

void RequestParser::extend_line(std::string_view piece, std::vector<Request>& requests) {
  if (skipping_) return;
  line_ += piece.substr(0, max_line_size + 2 - line_.size());
  const std::size_t line_ending = line_.ends_with('\r') ? 1 : 0;
  if (line_.size() > max_line_size + line_ending) {
    requests.push_back({.fault = Fault::too_long});
    skipping_ = true;
  }
}

void RequestParser::finish_line(std::string_view piece, std::vector<Request>& requests) {
  if (!line_.empty()) {
    extend_line(piece, requests);
    piece = line_;
  }
  if (!skipping_) {
    if (const auto request = parse_request(piece, protocol_.max_n)) requests.push_back(*request);
  }
  line_.clear();
  skipping_ = false;
}

}  // namespace service
