#include <fibloop/http/detail/response_writer.hpp>

#include <ctime>

#include <fmt/format.h>

#include <fibloop/http/detail/date_text.hpp>
#include <fibloop/http/detail/file_body.hpp>

namespace fibloop::http::detail {
namespace {

constexpr bool may_have_body(int status) {
  return status >= 200 && status != 204 && status != 205 && status != 304;
}

std::string_view current_date() {
  thread_local DateText now;
  return now.of(std::time(nullptr));
}

// Inline, so that a literal becomes a few stores. The buffer's own `append` is a loop.
[[gnu::always_inline]] inline void append(fmt::memory_buffer& head, std::string_view text) {
  const std::size_t start = head.size();
  head.resize(start + text.size());
  text.copy(head.data() + start, text.size());
}

void append(fmt::memory_buffer& head, const fmt::format_int& number) {
  for (const char digit : std::string_view(number.data(), number.size())) head.push_back(digit);
}

}  // namespace

Response response_to(const std::exception_ptr& error, const Request& request) {
  try {
    std::rethrow_exception(error);
  } catch (const Refusal& refusal) {
    return refusal.response();
  } catch (...) {
    log_error(error, fmt::format("{} {:?}", request.method, request.path));
    return Refusal(500, "internal server error").response();
  }
}

void replace_if_unusable(Response& response, const Request& request, const Framing& framing) {
  const auto replace = [&](const std::string& fault) {
    response = response_to(std::make_exception_ptr(std::invalid_argument(fault)), request);
  };
  const int status = response.status;
  if (response.upgrade ? status != 101 : status < 200 || status > 599) {
    replace(fmt::format("a handler cannot answer with status {}", status));
  } else if (response.length && !response.read && *response.length != response.body.size() &&
             may_have_body(status) && !framing.head_only) {
    replace(fmt::format("a response's length is {}, but its body has {} bytes", *response.length,
                        response.body.size()));
  }
}

ResponseWriter::ResponseWriter(BasicStream& stream, const Response& response,
                               const Framing& framing)
    : stream_(stream),
      length_(response.length),
      body_(stream, length_),
      http_1_0_(framing.http_1_0),
      sends_body_(may_have_body(response.status) && !framing.head_only),
      has_source_(static_cast<bool>(response.read)),
      keep_alive_(framing.keep_alive && !response.headers.lists("Connection", "close")) {
  if (ends_by_closing()) make_last();
}

void ResponseWriter::start(const Response& response) {
  fmt::memory_buffer head;
  const auto put = [&head](const auto&... parts) { (append(head, parts), ...); };
  const int status = response.status;

  if (status == 200) {  // As nearly all are, so it is worth its own line.
    put("HTTP/1.1 200 OK\r\n");
  } else {
    put("HTTP/1.1 ", fmt::format_int(status), " ", reason_for(status), "\r\n");
  }
  bool has_date = false;
  bool has_type = false;
  for (const auto [name, value] : response.headers) {
    has_date = has_date || same_ignoring_case(name, "Date");
    has_type = has_type || same_ignoring_case(name, "Content-Type");
    if (!is_framing(name)) put(name, ": ", value, "\r\n");
  }
  if (!has_date) put("Date: ", current_date(), "\r\n");

  if (may_have_body(status)) {
    // Without a type, a browser might take a user's text for a page.
    if (!has_type) put("Content-Type: text/plain; charset=utf-8\r\n");
    if (length_ || !has_source_) {
      const std::uint64_t length = length_.value_or(response.body.size());
      put("Content-Length: ", fmt::format_int(length), "\r\n");
    } else if (!http_1_0_) {
      put("Transfer-Encoding: chunked\r\n");
    }
  } else if (status == 205) {
    put("Content-Length: 0\r\n");  // Unlike 204, it has to be said (RFC 9112, section 6.3).
  }

  if (response.upgrade) {
    put("Connection: Upgrade\r\n");
  } else if (!keep_alive_) {
    put("Connection: close\r\n");
  } else if (http_1_0_) {
    put("Connection: keep-alive\r\n");
  }
  put("\r\n");

  if (ends_by_closing()) stream_.require_end();
  if (streams()) return body_.write_head({head.data(), head.size()});
  stream_.write({head.data(), head.size()}, sends_body_ ? response.body : std::string_view());
}

void ResponseWriter::allow_sendfile(BodySource& source) {
  auto* const file = source.target<FileBody>();
  sends_file_ = file != nullptr && file->size() == length_;
  if (sends_file_) file->send_directly_to(stream_);
}

void ResponseWriter::write_piece(std::string piece) {
  if (!sends_file_ && !ends_by_closing()) return body_.write_piece(std::move(piece));
  stream_.write(piece);
}

void ResponseWriter::end_early() { ends_by_closing() ? stream_.close() : stream_.end(); }

}  // namespace fibloop::http::detail
