#include <fibloop/websocket/detail/utf8.hpp>

#include <simdjson.h>

#include <algorithm>
#include <cstring>
#include <string>

namespace fibloop::websocket::detail {
namespace {

/// The OR of all its bytes, taken a word at a time.
std::uint64_t all_bits(std::string_view text) {
  std::uint64_t bits = 0;
  if (text.size() < sizeof bits) {
    for (const unsigned char byte : text) bits |= byte;
    return bits;
  }
  const std::size_t last = text.size() - sizeof bits;
  std::memcpy(&bits, &text[last], sizeof bits);  // It may overlap the word before.
  for (std::size_t at = 0; at < last; at += sizeof bits) {
    std::uint64_t word = 0;
    std::memcpy(&word, &text[at], sizeof word);
    bits |= word;
  }
  return bits;
}

/// How many bytes the character that starts with this byte has.
std::size_t character_size(unsigned char first) {
  if (first < 0xc0) return 1;
  if (first < 0xe0) return 2;
  return first < 0xf0 ? 3 : 4;
}

}  // namespace

// simdjson takes a while to set up, which a short text in ASCII need not pay for.
bool is_utf8(std::string_view text) {
  return (text.size() < 128 && is_ascii(all_bits(text))) || simdjson::validate_utf8(text);
}

std::string_view unfinished_character(std::string_view text) {
  for (std::size_t size = 1; size <= std::min<std::size_t>(text.size(), 3); ++size) {
    const std::string_view tail = text.substr(text.size() - size);
    if (character_size(tail[0]) > size) return tail;
  }
  return {};
}

// Its second byte decides that.
bool could_become_utf8(std::string_view unfinished) {
  if (unfinished.size() < 2) return true;
  std::string finished(unfinished);
  finished.resize(character_size(unfinished[0]), '\x80');
  return is_utf8(finished);
}

}  // namespace fibloop::websocket::detail
