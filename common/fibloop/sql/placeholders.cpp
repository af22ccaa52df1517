#include <fibloop/sql/placeholders.hpp>

#include <algorithm>

namespace fibloop::sql::detail {
namespace {

bool is_digit(char byte) { return byte >= '0' && byte <= '9'; }

bool is_letter(char byte) {
  return (byte >= 'a' && byte <= 'z') || (byte >= 'A' && byte <= 'Z') || byte == '_' ||
         static_cast<unsigned char>(byte) >= 0x80;
}

/// The length up to the end of `closer`, or all of the text if it never comes.
std::size_t length_through(std::string_view text, std::string_view closer, std::size_t from) {
  const std::size_t at = text.find(closer, from);
  return at == std::string_view::npos ? text.size() : at + closer.size();
}

/// E'it\'s'
std::size_t escape_string_length(std::string_view text) {
  for (std::size_t at = 2; at < text.size(); ++at) {
    if (text[at] == '\\' || text.substr(at, 2) == "''") {
      ++at;
    } else if (text[at] == '\'') {
      return at + 1;
    }
  }
  return text.size();
}

/// Block comments nest.
std::size_t block_comment_length(std::string_view text) {
  std::size_t at = 2;
  for (int depth = 1; depth > 0 && at < text.size();) {
    const std::string_view pair = text.substr(at, 2);
    if (pair == "/*") ++depth;
    if (pair == "*/") --depth;
    at += pair == "/*" || pair == "*/" ? 2 : 1;
  }
  return at;
}

/// $tag$ ... $tag$, or just the dollar sign if it opens no such string.
std::size_t dollar_string_length(std::string_view text) {
  std::size_t at = 1;
  while (at < text.size() && (is_letter(text[at]) || (at > 1 && is_digit(text[at])))) ++at;
  if (at == text.size() || text[at] != '$') return 1;
  return length_through(text, text.substr(0, at + 1), at + 1);
}

/// The length of the string, name, comment or single character that the text starts with.
std::size_t token_length(std::string_view text) {
  if (text.starts_with("E'") || text.starts_with("e'")) return escape_string_length(text);
  if (text[0] == '\'' || text[0] == '"') return length_through(text, text.substr(0, 1), 1);
  if (text.starts_with("--")) return std::min(text.find_first_of("\r\n"), text.size());
  if (text.starts_with("/*")) return block_comment_length(text);
  if (text[0] == '$') return dollar_string_length(text);
  if (!is_letter(text[0])) return 1;
  const auto in_name = [](char byte) { return is_letter(byte) || is_digit(byte) || byte == '$'; };
  return std::find_if_not(text.begin(), text.end(), in_name) - text.begin();
}

}  // namespace

std::string number_placeholders(std::string_view text) {
  std::string numbered;
  for (int count = 0; !text.empty();) {
    const std::size_t length = text.starts_with("??") ? 2 : token_length(text);
    const std::string_view token = text.substr(0, length);
    if (token == "?") {
      numbered += " $" + std::to_string(++count) + ' ';  // Or LIMIT? would become one name.
    } else {
      numbered += token == "??" ? "?" : token;
    }
    text.remove_prefix(length);
  }
  return numbered;
}

}  // namespace fibloop::sql::detail
