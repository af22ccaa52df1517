#include <fibloop/http/headers.hpp>

#include <algorithm>
#include <stdexcept>

#include <fmt/format.h>

namespace fibloop::http {
namespace {

char lower(char byte) { return byte >= 'A' && byte <= 'Z' ? static_cast<char>(byte | 0x20) : byte; }

bool is_control(unsigned char byte) { return (byte < ' ' && byte != '\t') || byte == 0x7f; }

std::string_view trimmed(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(" \t"), text.size()));
  return text.substr(0, text.find_last_not_of(" \t") + 1);
}

}  // namespace

bool same_ignoring_case(std::string_view a, std::string_view b) {
  return std::ranges::equal(a, b, [](char x, char y) { return lower(x) == lower(y); });
}

bool detail::is_token(std::string_view text) {
  return !text.empty() && std::ranges::all_of(text, [](char byte) {
    return (lower(byte) >= 'a' && lower(byte) <= 'z') ||
           std::string_view("-0123456789!#$%&'*+.^_`|~").find(byte) != std::string_view::npos;
  });
}

bool detail::is_framing(std::string_view name) {
  return same_ignoring_case(name, "Content-Length") || same_ignoring_case(name, "Connection") ||
         same_ignoring_case(name, "Transfer-Encoding") || same_ignoring_case(name, "Keep-Alive");
}

Field Headers::Iterator::operator*() const {
  const std::string_view line = rest_.substr(0, rest_.find('\n'));
  const std::size_t colon = line.find(':');
  return {line.substr(0, colon), line.substr(colon + 1)};
}

Headers::Headers(std::initializer_list<Field> fields) {
  for (const auto [name, value] : fields) add(name, value);
}

void Headers::add(std::string_view name, std::string_view value) {
  if (!detail::is_token(name)) {
    throw std::invalid_argument(fmt::format("{:?} cannot be the name of a header", name));
  }
  if (std::ranges::any_of(value, is_control)) {
    throw std::invalid_argument(
        fmt::format("the value of {} has a line break or another control character", name));
  }
  append(std::string(name), std::string(value));  // Copies, as they may be views of `lines_`.
}

void Headers::append(std::string_view name, std::string_view value) {
  const std::size_t start = lines_.size();
  lines_.resize(start + name.size() + value.size() + 2);
  char* const colon = std::ranges::copy(name, &lines_[start]).out;
  *colon = ':';
  *std::ranges::copy(value, colon + 1).out = '\n';
}

void Headers::set(std::string_view name, std::string_view value) {
  Headers changed = *this;
  changed.remove(name);
  changed.add(name, value);
  *this = std::move(changed);
}

void Headers::remove(std::string_view name) {
  Headers kept;
  for (const Field field : *this) {
    if (!same_ignoring_case(field.name, name)) kept.append(field.name, field.value);
  }
  *this = std::move(kept);
}

std::optional<std::string_view> Headers::get(std::string_view name) const {
  for (const Field field : *this) {
    if (same_ignoring_case(field.name, name)) return field.value;
  }
  return std::nullopt;
}

bool Headers::lists(std::string_view name, std::string_view item) const {
  for (auto [field_name, rest] : *this) {
    while (same_ignoring_case(field_name, name) && !rest.empty()) {
      const std::string_view first = rest.substr(0, rest.find(','));
      if (same_ignoring_case(trimmed(first), item)) return true;
      rest.remove_prefix(std::min(first.size() + 1, rest.size()));
    }
  }
  return false;
}

}  // namespace fibloop::http
