#include <fibloop/http/detail/urlencoded.hpp>

#include <fibloop/http/detail/characters.hpp>
#include <fibloop/http/message.hpp>

namespace fibloop::http::detail {
namespace {

/// The byte that two hexadecimal digits at the start of the text stand for, if they are there.
std::optional<char> escaped_byte(std::string_view text) {
  const std::string_view digits = text.substr(0, 2);
  unsigned char byte = 0;
  if (std::from_chars(digits.begin(), digits.end(), byte, 16).ptr - digits.begin() != 2)
    return std::nullopt;
  return static_cast<char>(byte);
}

}  // namespace

Field take_pair(std::string_view& text) {
  std::string_view pair = take_until(text, '&');
  const std::string_view name = take_until(pair, '=');
  return {name, pair};
}

std::string url_decode(std::string_view text, char plus) {
  std::string decoded(text);
  // Most text has nothing to decode.
  std::size_t index =
      span_until(text, [](auto byte) { return (byte == '%') | (byte == '+') | (byte == 0); });
  char* next = decoded.data() + index;
  for (; index < text.size(); ++index) {
    char byte = text[index] == '+' ? plus : text[index];
    if (const auto escaped = byte == '%' ? escaped_byte(text.substr(index + 1)) : std::nullopt) {
      byte = *escaped;
      index += 2;
    }
    if (byte == '\0') throw Refusal(400, "text cannot have a NUL (%00)");
    *next++ = byte;
  }
  decoded.erase(next - decoded.data());
  return decoded;
}

}  // namespace fibloop::http::detail
