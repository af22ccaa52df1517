// What the protocols need to know of text: whether it is UTF-8, and whether two words are the same.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <cstring>
#include <string_view>

namespace fibloop {

/// Compares ASCII text without regard to case.
inline bool same_ignoring_case(std::string_view a, std::string_view b) {
  const auto lower = [](char byte) { return byte >= 'A' && byte <= 'Z' ? byte | 0x20 : byte; };
  return a.size() == b.size() && (a == b || std::ranges::equal(a, b, {}, lower, lower));
}

/// Whether all eight bytes are ASCII. Given the OR of many words, it answers for them all.
constexpr bool is_ascii(std::uint64_t word) { return (word & 0x8080'8080'8080'8080) == 0; }

/// How many bytes the UTF-8 character has that `text` starts with, or 0 if it starts with none.
/// That is more than `text` has if it ends inside a character which further bytes could complete.
inline std::size_t utf8_character_size(std::string_view text) {
  const auto first = static_cast<unsigned char>(text.front());
  if (first < 0x80) return 1;
  if (first < 0xc2 || first > 0xf4) return 0;
  // The second byte rules out longer forms, surrogates, and all past U+10FFFF (RFC 3629).
  int least = first == 0xe0 ? 0xa0 : (first == 0xf0 ? 0x90 : 0x80);
  int most = first == 0xed ? 0x9f : (first == 0xf4 ? 0x8f : 0xbf);
  const std::size_t size = std::countl_one(first);
  for (const unsigned char next : text.substr(1, size - 1)) {
    if (next < least || next > most) return 0;
    least = 0x80;
    most = 0xbf;
  }
  return size;
}

/// How many bytes at the start of `text` are whole UTF-8 characters.
inline std::size_t span_of_utf8(std::string_view text) {
  std::size_t span = 0;
  while (span < text.size()) {
    if (std::uint64_t word = 0; text.size() >= sizeof word) {
      // Skip eight bytes of ASCII at once. The last eight may overlap those before.
      const std::size_t start = std::min(span, text.size() - sizeof word);
      std::memcpy(&word, &text[start], sizeof word);
      if (is_ascii(word)) {
        span = start + sizeof word;
        continue;
      }
    }
    const std::size_t size = utf8_character_size(text.substr(span));
    if (size == 0 || size > text.size() - span) break;
    span += size;
  }
  return span;
}

inline bool is_utf8(std::string_view text) { return span_of_utf8(text) == text.size(); }

}  // namespace fibloop
