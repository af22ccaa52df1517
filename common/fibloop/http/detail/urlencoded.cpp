#include <fibloop/http/detail/urlencoded.hpp>

#include <fibloop/http/detail/characters.hpp>
#include <fibloop/http/message.hpp>

namespace fibloop::http::detail {
namespace {

/// The byte that the two hexadecimal digits at the start of the text stand for.
char escaped_byte(std::string_view text) {
  const auto value_at = [text](std::size_t index) {
    const char digit = index < text.size() ? text[index] : ' ';
    if (is_digit(digit)) return digit - '0';
    if (digit >= 'A' && digit <= 'F') return digit - 'A' + 10;
    if (digit >= 'a' && digit <= 'f') return digit - 'a' + 10;
    throw Refusal(400, "a % must be followed by two hexadecimal digits; write % itself as %25");
  };
  return static_cast<char>(value_at(0) * 16 + value_at(1));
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
    if (byte == '%') {
      byte = escaped_byte(text.substr(index + 1));
      index += 2;
    }
    if (byte == '\0') throw Refusal(400, "text cannot have a NUL (%00)");
    *next++ = byte;
  }
  decoded.erase(next - decoded.data());
  return decoded;
}

}  // namespace fibloop::http::detail
