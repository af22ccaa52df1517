#include <fibloop/http/detail/head.hpp>

#include <charconv>

#include <fmt/format.h>

#include <fibloop/http/detail/characters.hpp>
#include <fibloop/http/detail/target.hpp>

namespace fibloop::http::detail {
namespace {

[[noreturn]] void refuse_bad(const char* what) {
  throw Refusal(400, fmt::format("not valid HTTP/1.1 with CRLF line ends: bad {}", what));
}

}  // namespace

// Flattened, so that the position stays in registers and each literal is compared as a number.
[[gnu::flatten]] bool HeadParser::parse(Request& request) {
  if (!take_request_line(request)) return false;
  const std::string_view fields = rest_;
  while (!rest_.starts_with('\r')) {
    if (!take_field()) return false;
  }
  const std::string_view lines = fields.substr(0, fields.size() - rest_.size());
  if (!take_exactly("\r\n", "line ending")) return false;
  conclude();
  assign(request.headers.lines_, lines);
  return true;
}

bool HeadParser::take_request_line(Request& request) {
  std::string_view method;
  if (!take_token(method, ' ', "method")) return false;

  const std::string_view target = take(span_of_word(rest_));
  if (!take_exactly(" ", "target")) return false;
  if (target.empty()) refuse_bad("target");

  if (!take_exactly("HTTP/1.", "version")) return false;
  framing_.http_1_0 = rest_.starts_with('0');
  if (!take_exactly(framing_.http_1_0 ? "0" : "1", "version")) return false;
  if (!take_exactly("\r\n", "line ending")) return false;

  framing_.head_only = method == "HEAD";
  assign(request.method, method);
  assign(request.target, target);
  return true;
}

bool HeadParser::take_field() {
  std::string_view name;
  if (!take_token(name, ':', "field name")) return false;
  const std::string_view value = take(span_of_text(rest_));
  if (!take_exactly("\r\n", "field value")) return false;
  note_field(name, value);
  return true;
}

bool HeadParser::take_token(std::string_view& token, char separator, const char* what) {
  token = take(token_alphabet.span(rest_));
  if (!take_exactly({&separator, 1}, what)) return false;
  if (token.empty()) refuse_bad(what);
  return true;
}

bool HeadParser::take_exactly(std::string_view expected, const char* what) {
  if (rest_.size() < expected.size()) {
    if (!expected.starts_with(rest_)) refuse_bad(what);
    return false;
  }
  if (take(expected.size()) != expected) refuse_bad(what);
  return true;
}

std::string_view HeadParser::take(std::size_t size) {
  const std::string_view taken(rest_.begin(), rest_.begin() + size);
  rest_.remove_prefix(size);
  return taken;
}

void HeadParser::note_field(std::string_view name, std::string_view raw_value) {
  if (same_ignoring_case(name, "Host")) {
    ++hosts_;
    const std::string_view host = trimmed(raw_value);  // Empty if the client's URL names no host.
    if (!host.empty() && !is_host(host)) throw Refusal(400, "Host must be a name or an address");
  } else if (same_ignoring_case(name, "Connection")) {
    note_connection(raw_value);
  } else if (same_ignoring_case(name, "Content-Length")) {
    note_content_length(trimmed(raw_value));
  } else if (same_ignoring_case(name, "Transfer-Encoding")) {
    if (framing_.http_1_0 || framing_.chunked ||
        !same_ignoring_case(trimmed(raw_value), "chunked")) {
      throw Refusal(400, "the only Transfer-Encoding is chunked, in HTTP/1.1");
    }
    framing_.chunked = true;
  } else if (same_ignoring_case(name, "Expect") && !framing_.http_1_0) {
    framing_.expects_continue = same_ignoring_case(trimmed(raw_value), "100-continue");
    if (!framing_.expects_continue) throw Refusal(417, "the only Expect is 100-continue");
  }
}

void HeadParser::note_connection(std::string_view list) {
  while (!list.empty()) {
    const std::string_view item = take_item(list);
    if (same_ignoring_case(item, "keep-alive")) {
      asks_to_keep_alive_ = true;
    } else if (same_ignoring_case(item, "close")) {
      asks_to_close_ = true;
    } else if (token_alphabet.span(item) < item.size()) {
      refuse_bad("Connection");
    }
  }
}

void HeadParser::note_content_length(std::string_view value) {
  std::uint64_t length = 0;
  const auto [end, error] = std::from_chars(value.begin(), value.end(), length);
  const bool contradicts = has_content_length_ && length != framing_.content_length;
  if (error != std::errc{} || end != value.end() || contradicts) refuse_bad("Content-Length");
  has_content_length_ = true;
  framing_.content_length = length;
}

void HeadParser::conclude() {
  if (hosts_ > 1 || (hosts_ == 0 && !framing_.http_1_0)) {
    throw Refusal(400, "a request needs exactly one Host header");
  }
  if (framing_.chunked && has_content_length_) {
    throw Refusal(400, "a request cannot have both Content-Length and Transfer-Encoding");
  }
  framing_.keep_alive = !asks_to_close_ && (!framing_.http_1_0 || asks_to_keep_alive_);
}

}  // namespace fibloop::http::detail
