// WebSocket frames (RFC 6455, section 5), and how a server writes them. A frame is:
//
//   1 byte           whether it ends its message, three reserved bits, and the opcode
//   1 byte           whether it is masked, and the payload's size, or 126 or 127
//   0, 2 or 8 bytes  the size, after 126 or 127
//   0 or 4 bytes     the mask, which a client must use and a server must not
//   the payload
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

namespace fibloop::websocket::detail {

enum class Opcode : std::uint8_t {
  continuation = 0,
  text = 1,
  binary = 2,
  close = 8,
  ping = 9,
  pong = 10
};

constexpr int final_bit = 0x80;
/// The largest size that fits in a frame's second byte. A control frame has no other.
constexpr std::size_t largest_short_size = 125;

/// How many bytes after the first two hold a payload's size.
constexpr std::size_t size_bytes_for(std::uint64_t size) {
  if (size <= largest_short_size) return 0;
  return size <= 0xffff ? 2 : 8;
}

/// A server's frame, ready to go to any number of clients. It only points to its payload.
class Outgoing {
 public:
  Outgoing(Opcode opcode, std::string_view payload) : payload_(payload) {
    const std::size_t size = payload.size();
    const std::size_t size_bytes = size_bytes_for(size);
    add_to_head(final_bit | static_cast<int>(opcode));
    add_to_head(size_bytes == 0 ? size : (size_bytes == 2 ? 126 : 127));
    for (std::size_t left = size_bytes; left > 0; --left) add_to_head(size >> (8 * (left - 1)));
  }

  std::string_view head() const { return {head_.data(), head_size_}; }
  std::string_view payload() const { return payload_; }

 private:
  void add_to_head(std::size_t byte) { head_[head_size_++] = static_cast<char>(byte); }

  std::string_view payload_;
  std::array<char, 10> head_{};
  std::uint8_t head_size_ = 0;
};

/// Throws std::invalid_argument unless it is UTF-8.
void require_text(std::string_view text);

enum CloseCode {
  normal = 1000,
  going_away = 1001,
  protocol_error = 1002,
  no_code = 1005,  // Stands for a close frame with no payload.
  not_utf8 = 1007,
  too_large = 1009,
  internal_error = 1011
};

/// Whether a close frame may carry this code.
bool is_close_code(int code);

/// The payload of a close frame.
std::string close_payload(int code, std::string_view reason = {});

}  // namespace fibloop::websocket::detail
