#include <fibloop/http/headers.hpp>

#include <algorithm>
#include <stdexcept>

#include <fmt/format.h>

#include <fibloop/http/detail/characters.hpp>

namespace fibloop::http {

bool detail::is_framing(std::string_view name) {
  return same_ignoring_case(name, "Content-Length") || same_ignoring_case(name, "Connection") ||
         same_ignoring_case(name, "Transfer-Encoding") || same_ignoring_case(name, "Keep-Alive");
}

Field Headers::Iterator::operator*() const {
  const std::string_view line = rest_.substr(0, rest_.find('\r'));
  const std::size_t colon = line.find(':');
  return {line.substr(0, colon), detail::trimmed(line.substr(colon + 1))};
}

Headers::Headers(std::initializer_list<Field> fields) {
  for (const auto [name, value] : fields) add(name, value);
}

void Headers::add(std::string_view name, std::string_view value) {
  if (!detail::token_alphabet.spells(name)) {
    throw std::invalid_argument(fmt::format("{:?} cannot be the name of a header", name));
  }
  if (detail::span_of_text(value) < value.size()) {
    throw std::invalid_argument(
        fmt::format("the value of {} has a line break or another control character", name));
  }
  append(name, value);
}

void Headers::append(std::string_view name, std::string_view value) {
  constexpr std::size_t usual_size = 256;
  const auto append_to = [&](std::string& lines) {
    lines.append(name).append(1, ':').append(value).append("\r\n");
  };
  const std::size_t size = lines_.size() + name.size() + value.size() + 3;
  if (size <= lines_.capacity()) return append_to(lines_);
  // The name or the value may be a view of `lines_`, so those must last until both are copied.
  std::string longer;
  longer.reserve(std::max(2 * size, usual_size));
  append_to(longer.append(lines_));
  lines_.swap(longer);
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
      if (same_ignoring_case(detail::take_item(rest), item)) return true;
    }
  }
  return false;
}

}  // namespace fibloop::http
