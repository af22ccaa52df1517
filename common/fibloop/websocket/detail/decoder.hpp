// Turns the bytes from a client into messages and control frames. frames.hpp draws a frame.
#pragma once

#include <memory>
#include <optional>

#include <fibloop/websocket/detail/frames.hpp>
#include <fibloop/websocket/detail/mask.hpp>
#include <fibloop/websocket/websocket.hpp>

namespace fibloop::websocket::detail {

/// A whole message or a control frame.
struct Frame {
  Opcode opcode;
  std::string payload;

  bool operator==(const Frame&) const = default;
};

/// A message that came in one frame and one read, as most do, and still lies in the input.
struct WholeMessage {
  /// Copies it out, and throws a Fault for bad text. As a conversion, it lets the Message be made
  /// right where it is kept, with no move.
  operator Message() const;

  std::string_view masked;
  Mask mask;
  bool binary;
};

/// Thrown when a client breaks the protocol.
struct Fault {
  CloseCode code;
  const char* what;
};

/// The code in a close frame's payload, or `no_code`.
int code_in_close(std::string_view payload);

/// Reads a client's frames, however the bytes are split. Between messages it holds no memory.
class Decoder {
 public:
  explicit Decoder(std::size_t max_message);
  ~Decoder();

  /// Takes bytes from `input` until it has a Frame, or has taken them all. Do not call it again
  /// after a `close` or a Fault.
  std::optional<Frame> next(std::string_view& input);
  /// A shortcut to try first. It takes nothing unless `input` starts with a whole message.
  std::optional<WholeMessage> next_if_whole(std::string_view& input) const;

 private:
  class Assembler;

  std::size_t max_message_;
  std::unique_ptr<Assembler> assembler_;
};

}  // namespace fibloop::websocket::detail
