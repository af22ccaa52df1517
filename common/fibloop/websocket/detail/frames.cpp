#include <fibloop/websocket/detail/frames.hpp>

#include <stdexcept>

#include <fibloop/util/text.hpp>

namespace fibloop::websocket::detail {

void require_text(std::string_view text) {
  if (is_utf8(text)) return;
  throw std::invalid_argument("a WebSocket's text must be UTF-8: use send_binary for other bytes");
}

// 1004 to 1006 and 1015 are reserved. IANA has added 1012 to 1014 to those of the RFC.
bool is_close_code(int code) {
  const auto within = [code](int first, int last) { return code >= first && code <= last; };
  return within(1000, 1003) || within(1007, 1014) || within(3000, 4999);
}

std::string close_payload(int code, std::string_view reason) {
  if (code == no_code) return "";
  std::string payload{static_cast<char>(code >> 8), static_cast<char>(code)};
  payload += reason;
  return payload;
}

}  // namespace fibloop::websocket::detail
