// WebSocket frames to and from bytes. wslay unmasks and checks what comes in, and only here.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace fibloop::websocket::detail {

enum class Opcode : std::uint8_t { text = 1, binary = 2, close = 8, ping = 9, pong = 10 };

/// A whole message or a control frame. Bad input gives a `close`, with the code that says why.
struct Frame {
  Opcode opcode;
  std::string payload;

  bool operator==(const Frame&) const = default;
};

/// What goes before a payload of this size from a server.
std::string frame_head(Opcode opcode, std::size_t size);

/// The payload of a close frame.
std::string close_payload(int code);

/// wslay needs 9 KB of buffers, so it exists only while a frame or a message is partly in.
class Decoder {
 public:
  Decoder();
  ~Decoder();

  /// The frames that these bytes complete. A `close` is the last: do not call again after it.
  std::vector<Frame> feed(std::string_view bytes, std::size_t max_message);

 private:
  class Progress;
  std::unique_ptr<Progress> progress_;
};

}  // namespace fibloop::websocket::detail
