// Writes frames as a client does.
#pragma once

#include <fibloop/websocket/detail/frames.hpp>

namespace support {

/// A client's frame. `first` is its first byte: 0x81 is a whole text, 0x01 the start of one.
inline std::string masked(int first, const std::string& payload) {
  using namespace fibloop::websocket::detail;
  std::string frame(Outgoing(Opcode::text, payload).head());
  frame[0] = static_cast<char>(first);
  frame[1] |= '\x80';
  const std::string mask = "\x01\x82\x43\xf4";
  frame += mask;
  for (std::size_t at = 0; at < payload.size(); ++at) {
    frame += static_cast<char>(payload[at] ^ mask[at % 4]);
  }
  return frame;
}

}  // namespace support
