// Which bytes may stand where in a head. Every byte of every request goes through these.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>

namespace fibloop::http::detail {

/// The ASCII letters and digits, and some other bytes.
class Alphabet {
 public:
  explicit constexpr Alphabet(std::string_view others) {
    for (int letter = 0; letter < 26; ++letter) has_['a' + letter] = has_['A' + letter] = true;
    for (int digit = 0; digit < 10; ++digit) has_['0' + digit] = true;
    for (const unsigned char byte : others) has_[byte] = true;
  }

  /// How many bytes at the start of `text` are of this alphabet.
  std::size_t span(std::string_view text) const {
    std::size_t size = 0;
    while (size + 4 <= text.size() && has_four(&text[size])) size += 4;
    while (size < text.size() && has(text[size])) ++size;
    return size;
  }

  /// Whether `text` is one or more of these bytes.
  bool spells(std::string_view text) const { return !text.empty() && span(text) == text.size(); }

 private:
  unsigned has(char byte) const { return has_[static_cast<unsigned char>(byte)] ? 1 : 0; }
  bool has_four(const char* bytes) const {  // With one branch for all of them.
    return (has(bytes[0]) & has(bytes[1]) & has(bytes[2]) & has(bytes[3])) != 0;
  }

  std::array<bool, 256> has_{};
};

/// For a method or a field's name.
inline constexpr Alphabet token_alphabet("!#$%&'*+-.^_`|~");

inline bool is_digit(char byte) { return byte >= '0' && byte <= '9'; }

/// How many bytes come before the first that `is_stop`. That is called with one byte, or with a
/// block: then its operators work on all of the bytes at once, and give 0 or -1 for each.
template <typename IsStop>
std::size_t span_until(std::string_view text, IsStop is_stop) {
  using Block [[gnu::vector_size(16)]] = unsigned char;
  std::size_t size = 0;
  for (Block block; size + sizeof block <= text.size(); size += sizeof block) {
    std::memcpy(&block, &text[size], sizeof block);
    const auto [first, second] = std::bit_cast<std::array<std::uint64_t, 2>>(is_stop(block));
    if ((first | second) == 0) continue;
    if constexpr (std::endian::native != std::endian::little) break;
    return size + (first != 0 ? std::countr_zero(first) : 64 + std::countr_zero(second)) / 8;
  }
  while (size < text.size() && is_stop(static_cast<unsigned char>(text[size])) == 0) ++size;
  return size;
}

/// How many bytes come before the first control character, such as a line's CR. A tab is none.
inline std::size_t span_of_text(std::string_view text) {
  return span_until(text,
                    [](auto byte) { return ((byte < ' ') & (byte != '\t')) | (byte == 0x7f); });
}

/// How many bytes come before the first space, tab or control character.
inline std::size_t span_of_word(std::string_view text) {
  return span_until(text, [](auto byte) { return (byte <= ' ') | (byte == 0x7f); });
}

/// Without the spaces and tabs at both ends.
inline std::string_view trimmed(std::string_view text) {
  const auto is_blank = [](char byte) { return byte == ' ' || byte == '\t'; };
  while (!text.empty() && is_blank(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_blank(text.back())) text.remove_suffix(1);
  return text;
}

/// `text = bytes`, for bytes that are no part of it. Unlike that, it is all inline if the size
/// stays.
inline void assign(std::string& text, std::string_view bytes) {
  if (text.size() != bytes.size()) text.resize(bytes.size());
  bytes.copy(text.data(), bytes.size());
}

/// Takes the text up to and with the first separator, or all of it. Returns it without that.
inline std::string_view take_until(std::string_view& text, char separator) {
  const std::string_view first = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(first.size() + 1, text.size()));
  return first;
}

/// Takes the first item from a comma-separated list. It may be empty.
inline std::string_view take_item(std::string_view& list) { return trimmed(take_until(list, ',')); }

}  // namespace fibloop::http::detail
