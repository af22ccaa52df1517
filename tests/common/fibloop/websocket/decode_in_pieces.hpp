// Drives the frame decoder as a connection would, for its tests and its fuzzer.
#pragma once

#include <vector>

#include <fibloop/websocket/detail/decoder.hpp>

namespace support {

/// Every frame up to and with the first close. A fault counts as a close with its code.
inline auto decode_in_pieces(std::string_view bytes, std::size_t piece_size,
                             std::size_t max_message) {
  using namespace fibloop::websocket::detail;
  Decoder decoder(max_message);
  std::vector<Frame> frames;
  try {
    for (std::size_t at = 0; at < bytes.size(); at += piece_size) {
      std::string_view piece = bytes.substr(at, piece_size);
      while (!piece.empty()) {
        if (const std::optional<WholeMessage> whole = decoder.next_if_whole(piece)) {
          const fibloop::websocket::Message message = *whole;
          frames.push_back({message.binary ? Opcode::binary : Opcode::text, message.data});
        } else if (std::optional<Frame> frame = decoder.next(piece)) {
          frames.push_back(std::move(*frame));
          if (frames.back().opcode == Opcode::close) return frames;
        }
      }
    }
  } catch (const Fault& fault) {
    frames.push_back({Opcode::close, close_payload(fault.code)});
  }
  return frames;
}

}  // namespace support
