// Checks that text is UTF-8, whole or as it comes in pieces.
#pragma once

#include <cstdint>
#include <string_view>

namespace fibloop::websocket::detail {

/// Whether all eight bytes are ASCII. Given the OR of many words, it answers for them all.
constexpr bool is_ascii(std::uint64_t word) { return (word & 0x8080'8080'8080'8080) == 0; }

bool is_utf8(std::string_view text);

/// The bytes at the end of `text` that start a character and do not finish it.
std::string_view unfinished_character(std::string_view text);

/// Whether further bytes could make it a valid character.
bool could_become_utf8(std::string_view unfinished);

}  // namespace fibloop::websocket::detail
