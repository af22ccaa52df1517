#include <fibloop/http/detail/client/response_parser.hpp>

#include <fmt/format.h>

#include <fibloop/http/client.hpp>
#include <fibloop/http/detail/characters.hpp>

namespace fibloop::http::detail {
namespace {

constexpr std::size_t most_line_bytes = std::size_t{64} * 1024;

[[noreturn]] void refuse(std::string_view fault) {
  throw ClientError(fmt::format("bad response: {}", fault));
}

std::uint64_t number_in(std::string_view text, int base, std::string_view what) {
  std::uint64_t number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number, base);
  if (error != std::errc{} || end != text.end()) {
    refuse(fmt::format("{:?} cannot be {}", text.substr(0, 40), what));
  }
  return number;
}

/// What the headers say about where the body ends.
struct Announced {
  std::optional<std::uint64_t> length;
  bool chunked = false;
};

Announced announced_by(const Headers& headers) {
  Announced announced;
  for (auto [name, list] : headers) {
    if (same_ignoring_case(name, "Content-Length")) {
      do {
        const std::uint64_t length = number_in(take_item(list), 10, "a Content-Length");
        if (announced.length.value_or(length) != length) refuse("it has two lengths");
        announced.length = length;
      } while (!list.empty());
    }
    if (same_ignoring_case(name, "Transfer-Encoding") && !same_ignoring_case(list, "identity")) {
      if (!same_ignoring_case(list, "chunked")) refuse("a Transfer-Encoding other than chunked");
      announced.chunked = true;
    }
  }
  return announced;
}

}  // namespace

void ResponseParser::read(std::string_view input, std::string& body) {
  while (!input.empty() && !done()) {
    if (part_ == Part::body_until_close) {
      body += std::exchange(input, {});
    } else if (part_ == Part::counted_body || part_ == Part::chunk) {
      read_body(input, body);
    } else {
      read_line(input);
    }
  }
  if (!input.empty()) keeps_connection_ = false;  // The rest would pass for the next response.
}

void ResponseParser::end_input() {
  keeps_connection_ = false;
  if (part_ == Part::body_until_close) part_ = Part::done;
}

void ResponseParser::read_body(std::string_view& input, std::string& body) {
  const std::size_t count = std::min<std::uint64_t>(left_, input.size());
  body += input.substr(0, count);
  input.remove_prefix(count);
  left_ -= count;
  line_bytes_ = 0;
  if (left_ == 0) part_ = part_ == Part::chunk ? Part::chunk_end : Part::done;
}

void ResponseParser::read_line(std::string_view& input) {
  const std::size_t before = input.size();
  const std::string_view text = take_until(input, '\n');
  line_bytes_ += before - input.size();
  if (line_bytes_ > most_line_bytes) {
    throw ClientError(fmt::format("the response's headers exceed {} bytes", most_line_bytes));
  }
  line_ += text;
  if (text.size() == before) return;  // Its end is still to come.
  while (line_.ends_with('\r')) line_.pop_back();
  take_line(line_);
  line_.clear();
}

void ResponseParser::take_line(std::string_view line) {
  if (part_ == Part::status_line) {
    if (!line.empty()) take_status_line(line);
  } else if (part_ == Part::fields) {
    take_field_line(line);
  } else if (part_ == Part::chunk_size) {
    left_ = number_in(trimmed(take_until(line, ';')), 16, "a chunk's size");
    part_ = left_ > 0 ? Part::chunk : Part::trailers;
  } else if (part_ == Part::chunk_end) {
    if (!line.empty()) refuse("a chunk is longer than its size");
    part_ = Part::chunk_size;
  } else if (line.empty()) {  // Trailers are dropped.
    part_ = Part::done;
  }
}

void ResponseParser::take_status_line(std::string_view line) {
  if (!same_ignoring_case(line.substr(0, 5), "HTTP/")) {
    refuse(fmt::format("it starts with {:?}, which is not HTTP", line.substr(0, 40)));
  }
  http_1_0_ = take_until(line, ' ').ends_with("1.0");
  const std::uint64_t status = number_in(trimmed(line).substr(0, 3), 10, "a status");
  if (status < 100 || status == 101) refuse(fmt::format("the status is {}", status));
  head_ = {.status = static_cast<int>(status)};
  part_ = Part::fields;
}

void ResponseParser::take_field_line(std::string_view line) {
  if (line.starts_with(' ') || line.starts_with('\t')) {
    field_.append(" ").append(trimmed(line));
    return;
  }
  if (!field_.empty()) {
    std::string_view value = field_;
    const std::string_view name = take_until(value, ':');
    if (name.size() == field_.size()) refuse("a header has no colon");
    try {
      head_.headers.add(name, value);
    } catch (const std::invalid_argument& error) {
      refuse(error.what());
    }
  }
  field_ = line;
  if (!line.empty()) return;
  if (head_.status >= 200) return choose_framing();
  part_ = Part::status_line;  // That was an interim response, such as 100 Continue.
}

// RFC 9112, section 6.3.
void ResponseParser::choose_framing() {
  if (method_ == "CONNECT" && head_.status < 300) {  // The connection is a tunnel from here on.
    keeps_connection_ = true;
    part_ = Part::done;
    return;
  }
  const Headers& headers = head_.headers;
  const auto [length, chunked] = announced_by(headers);
  const bool stays_open = !headers.lists("Connection", "close") &&
                          (!http_1_0_ || headers.lists("Connection", "keep-alive"));
  // With both chunks and a length, a proxy may disagree with us about where the next response
  // starts.
  keeps_connection_ = stays_open && !(chunked && length);
  const bool never_has_body = head_.status == 204 || head_.status == 304;
  if (!chunked && !never_has_body) head_.length = length;

  if (method_ == "HEAD" || never_has_body) {
    part_ = Part::done;
  } else if (chunked) {
    part_ = Part::chunk_size;
  } else if (length) {
    left_ = *length;
    part_ = left_ > 0 ? Part::counted_body : Part::done;
  } else {
    part_ = Part::body_until_close;
  }
}

}  // namespace fibloop::http::detail
