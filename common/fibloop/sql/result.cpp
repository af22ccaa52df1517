#include <fibloop/sql/result.hpp>

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

namespace fibloop::sql {

std::string Value::text() const {
  if (const auto* const bytes = std::get_if<std::string>(&data_)) return *bytes;
  if (const auto* const number = std::get_if<std::int64_t>(&data_)) return std::to_string(*number);
  if (const auto* const number = std::get_if<std::uint64_t>(&data_)) return std::to_string(*number);
  if (const auto* const number = std::get_if<double>(&data_)) return fmt::format("{}", *number);
  throw TypeError("the value is NULL: ask is_null(), or read it as a std::optional");
}

std::string Value::whole_number_text() const {
  const auto* const real = std::get_if<double>(&data_);
  if (real != nullptr && std::trunc(*real) == *real) return fmt::format("{:.0f}", *real + 0.0);
  std::string digits = text();
  const std::size_t point = digits.find('.');
  if (point != std::string::npos && digits.find_first_not_of('0', point + 1) == std::string::npos) {
    digits.resize(point);
  }
  return digits;
}

const Value& Row::operator[](std::string_view name) const {
  const auto count = std::count(names_->begin(), names_->end(), name);
  if (count != 1) {
    throw std::out_of_range(fmt::format("the row has {} columns named \"{}\"", count, name));
  }
  return values_[std::find(names_->begin(), names_->end(), name) - names_->begin()];
}

}  // namespace fibloop::sql
