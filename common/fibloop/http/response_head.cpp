#include <fibloop/http/response_head.hpp>

#include <ctime>

#include <fmt/chrono.h>

namespace fibloop::http::detail {
namespace {

std::string_view date_line() {
  thread_local std::time_t second = 0;
  thread_local std::string line;
  if (const std::time_t now = std::time(nullptr); now != std::exchange(second, now)) {
    line = fmt::format("Date: {:%a, %d %b %Y %T} GMT\r\n", fmt::gmtime(now));
  }
  return line;
}

}  // namespace

void append_head(fmt::memory_buffer& out, const Response& response, const Framing& framing) {
  const auto put = [&out](const auto&... parts) { (out.append(std::string_view(parts)), ...); };
  const Headers& headers = response.headers;

  put(fmt::format_int(response.status).c_str(), " ", reason_for(response.status), "\r\n");
  for (const auto [name, value] : headers) {
    if (!is_framing(name)) put(name, ": ", value, "\r\n");
  }
  if (!headers.get("Date")) put(date_line());

  if (may_have_body(response.status)) {
    // Without a type, a browser might take a user's text for a page.
    if (!headers.get("Content-Type")) put("Content-Type: text/plain; charset=utf-8\r\n");
    if (!response.read) {
      put("Content-Length: ", fmt::format_int(response.body.size()).c_str(), "\r\n");
    } else if (!framing.http_1_0) {
      put("Transfer-Encoding: chunked\r\n");
    }
  }

  if (response.upgrade) {
    put("Connection: Upgrade\r\n");
  } else if (!framing.keep_alive) {
    put("Connection: close\r\n");
  } else if (framing.http_1_0) {
    put("Connection: keep-alive\r\n");
  }
  put("\r\n");
}

}  // namespace fibloop::http::detail
