// How a request and its reply look on the wire, in each protocol that the capstone speaks.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace bench::soak {

enum class Protocol : std::uint8_t { line, http, websocket };

std::string encode_request(Protocol protocol, std::string_view text);

/// Takes one reply off the front of `bytes`, as a line with its newline. Nothing if it has not all
/// come. Throws std::runtime_error if what surrounds it is wrong.
std::optional<std::string> take_reply(Protocol protocol, std::string_view& bytes);

namespace websocket {

/// What `take_reply` gives for the server's answers to the three below.
inline constexpr std::string_view accepted = "(101)";
inline constexpr std::string_view pong = "(pong)";
inline constexpr std::string_view closed = "(close)";

std::string handshake();
std::string ping();
std::string close();

}  // namespace websocket
}  // namespace bench::soak
