// How a request and its reply look on the wire, in each protocol that the capstone speaks.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace bench::soak {

enum class Protocol : std::uint8_t { line, http, websocket };

/// Something that a client sends, and what `take_reply` must give for it.
struct Exchange {
  std::string request;
  std::string reply;
};

std::string encode_request(Protocol protocol, std::string_view text);

/// Takes one reply off the front of `bytes`, as a line with its newline. Nothing if it has not all
/// come. Throws std::runtime_error if what surrounds it is wrong.
std::optional<std::string> take_reply(Protocol protocol, std::string_view& bytes);

Exchange websocket_handshake();
Exchange websocket_ping();
Exchange websocket_close();

}  // namespace bench::soak
