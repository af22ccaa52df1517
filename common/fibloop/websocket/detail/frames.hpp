// WebSocket frames to and from bytes (RFC 6455, section 5). A frame is:
//
//   1 byte           whether it ends its message, three reserved bits, and the opcode
//   1 byte           whether it is masked, and the payload's size, or 126 or 127
//   0, 2 or 8 bytes  the size, after 126 or 127
//   0 or 4 bytes     the mask, which a client must use and a server must not
//   the payload
#pragma once

#include <array>
#include <cstdint>
#include <optional>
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

enum CloseCode {
  normal = 1000,
  going_away = 1001,
  protocol_error = 1002,
  not_utf8 = 1007,
  too_large = 1009,
  internal_error = 1011
};

/// Whether a close frame may carry this code.
bool is_close_code(int code);

/// The payload of a close frame.
std::string close_payload(int code);

/// What goes before a payload of this size from a server.
std::string frame_head(Opcode opcode, std::size_t size);

bool is_utf8(std::string_view text);

/// A whole message or a control frame.
struct Frame {
  Opcode opcode;
  std::string payload;

  bool operator==(const Frame&) const = default;
};

/// Reads a client's frames, however the bytes are split. Between messages it holds no buffer.
class Decoder {
 public:
  explicit Decoder(std::size_t max_message) : max_message_(max_message) {}

  /// Takes bytes from `input` until it has a Frame, or has taken them all. Bad input gives a
  /// `close` with the code that says why. Do not call it again after any `close`.
  std::optional<Frame> next(std::string_view& input);

 private:
  struct Fault {
    CloseCode code;
  };

  bool read_head(std::string_view& input);
  void check_first_two_bytes() const;
  void begin_payload(std::size_t size_bytes);
  void read_payload(std::string_view& input);
  void check_new_text();
  std::optional<Frame> end_frame();

  bool is_final() const { return (head_[0] & 0x80) != 0; }
  bool is_control() const { return (head_[0] & 0x08) != 0; }
  Opcode opcode() const { return static_cast<Opcode>(head_[0] & 0x0f); }

  std::size_t max_message_;

  // The frame that is coming in.
  std::array<unsigned char, 14> head_{};
  std::size_t head_size_ = 0;
  std::array<unsigned char, 4> mask_{};  // Its first byte is for the next byte of the payload.
  std::uint64_t payload_left_ = 0;
  std::string control_payload_;

  // The message that is coming in. Control frames may stand between its fragments.
  std::optional<Opcode> message_kind_;
  std::string message_;
  std::size_t checked_text_ = 0;  // This much of `message_` is known to be whole UTF-8 characters.
};

}  // namespace fibloop::websocket::detail
