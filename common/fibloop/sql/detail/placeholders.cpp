#include <fibloop/sql/detail/placeholders.hpp>

#include <algorithm>
#include <charconv>
#include <cstdint>
#include <stdexcept>

#include <fmt/format.h>

#include <fibloop/util/text.hpp>

namespace fibloop::sql::detail {
namespace {

bool is_digit(char byte) { return byte >= '0' && byte <= '9'; }

bool is_blank(char byte) { return byte == ' ' || (byte >= '\t' && byte <= '\r'); }

bool is_letter(char byte) {
  return (byte >= 'a' && byte <= 'z') || (byte >= 'A' && byte <= 'Z') || byte == '_' ||
         static_cast<unsigned char>(byte) >= 0x80;
}

/// The length up to the end of `closer`, or all of the text if it never comes.
std::size_t length_through(std::string_view text, std::string_view closer, std::size_t from) {
  const std::size_t at = text.find(closer, from);
  return at == std::string_view::npos ? text.size() : at + closer.size();
}

/// The length of a string such as 'it\'s', whose opening quote is at `start`.
std::size_t escaped_string_length(std::string_view text, std::size_t start) {
  const char quote = text[start];
  for (std::size_t at = start + 1; at < text.size(); ++at) {
    const bool doubled_quote = text[at] == quote && text.substr(at + 1).starts_with(quote);
    if (text[at] == '\\' || doubled_quote) {
      ++at;
    } else if (text[at] == quote) {
      return at + 1;
    }
  }
  return text.size();
}

std::size_t nested_comment_length(std::string_view text) {
  std::size_t at = 2;
  for (int depth = 1; depth > 0 && at < text.size();) {
    const std::string_view pair = text.substr(at, 2);
    if (pair == "/*") ++depth;
    if (pair == "*/") --depth;
    at += pair == "/*" || pair == "*/" ? 2 : 1;
  }
  return at;
}

/// The length of the blank or comment that the text starts with, or zero.
std::size_t gap_length(std::string_view text, Dialect dialect) {
  if (is_blank(text[0])) return 1;
  if (dialect == Dialect::postgres) {
    if (text.starts_with("--")) return std::min(text.find_first_of("\r\n"), text.size());
    return text.starts_with("/*") ? nested_comment_length(text) : 0;
  }
  const bool dashes = text.starts_with("--") && (text.size() == 2 || is_blank(text[2]));
  if (dashes || text[0] == '#') return length_through(text, "\n", 1);
  if (text.starts_with("/*!") || text.starts_with("/*M!")) return 0;  // MySQL runs what is inside.
  return text.starts_with("/*") ? length_through(text, "*/", 2) : 0;
}

/// The length of $1 or of $tag$ ... $tag$, or just of the dollar sign if it starts neither.
std::size_t dollar_token_length(std::string_view text) {
  std::size_t at = 1;
  while (at < text.size() && is_digit(text[at])) ++at;
  if (at > 1) return at;
  while (at < text.size() && (is_letter(text[at]) || is_digit(text[at]))) ++at;
  if (at == text.size() || text[at] != '$') return 1;
  return length_through(text, text.substr(0, at + 1), at + 1);
}

std::size_t token_length(std::string_view text, Dialect dialect) {
  const bool quoted = text[0] == '\'' || text[0] == '"';
  if (dialect == Dialect::postgres) {
    if (text.starts_with("E'") || text.starts_with("e'")) return escaped_string_length(text, 1);
    if (quoted) return length_through(text, text.substr(0, 1), 1);
    if (text[0] == '$') return dollar_token_length(text);
    if (text.starts_with("??")) return 2;
  } else {
    if (quoted) return escaped_string_length(text, 0);
    if (text[0] == '`') return length_through(text, "`", 1);
  }
  if (!is_letter(text[0])) return 1;
  const auto in_word = [](char byte) { return is_letter(byte) || is_digit(byte) || byte == '$'; };
  return std::find_if_not(text.begin(), text.end(), in_word) - text.begin();
}

}  // namespace

bool begins_with(std::string_view text, Dialect dialect,
                 std::initializer_list<std::string_view> words) {
  while (!text.empty() && (text[0] == ';' || gap_length(text, dialect) > 0)) {
    text.remove_prefix(std::max<std::size_t>(gap_length(text, dialect), 1));
  }
  if (text.empty()) return false;
  const std::string_view first = text.substr(0, token_length(text, dialect));
  return std::ranges::any_of(words, [first](auto word) { return same_ignoring_case(first, word); });
}

std::vector<std::string_view> find_placeholders(std::string_view text, Dialect dialect) {
  std::vector<std::string_view> placeholders;
  while (!text.empty()) {
    std::size_t length = gap_length(text, dialect);
    if (length == 0) length = token_length(text, dialect);
    const bool is_numbered = text[0] == '$' && length > 1 && is_digit(text[1]);
    if (text[0] == '?' || is_numbered) placeholders.push_back(text.substr(0, length));
    text.remove_prefix(length);
  }
  return placeholders;
}

std::string number_placeholders(std::string_view text, std::size_t parameters) {
  std::string numbered;
  std::size_t count = 0;
  std::uint16_t highest_written = 0;
  const char* copied_up_to = text.begin();
  for (const std::string_view placeholder : find_placeholders(text, Dialect::postgres)) {
    if (placeholder.starts_with('$')) {
      std::uint16_t number = 0;
      std::from_chars(placeholder.begin() + 1, placeholder.end(), number);
      highest_written = std::max(highest_written, number);
      continue;
    }
    numbered.append(copied_up_to, placeholder.begin());
    copied_up_to = placeholder.end();
    // Without the spaces, LIMIT? would become one name.
    numbered += placeholder == "??" ? "?" : fmt::format(" ${} ", ++count);
  }
  require_parameter_count(std::max<std::size_t>(count, highest_written), parameters);
  return numbered.append(copied_up_to, text.end());
}

void require_parameter_count(std::size_t placeholders, std::size_t parameters) {
  if (placeholders == parameters) return;
  throw std::invalid_argument(fmt::format(
      "the statement has {} placeholders, but got {} parameters", placeholders, parameters));
}

}  // namespace fibloop::sql::detail
