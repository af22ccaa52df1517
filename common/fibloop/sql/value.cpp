#include <fibloop/sql/value.hpp>

#include <cmath>

#include <fmt/format.h>

namespace fibloop::sql {

Value::Value(const Value& other) : form_(other.form_) {
  const auto copy = [&]<typename T>(const T& content) {
    if constexpr (std::same_as<T, std::string_view> || std::same_as<T, OwnString>) {
      content_ = std::make_unique<const std::string>(other.as<std::string_view>());
    } else {
      content_ = content;
    }
  };
  std::visit(copy, other.content_);
}

Value::Data Value::data() const {
  const auto convert = [this]<typename T>(const T& content) -> Data {
    if constexpr (std::same_as<T, OwnString>) {
      return as<std::string_view>();
    } else if constexpr (std::same_as<T, List>) {
      throw TypeError("a list can only be a parameter");
    } else if constexpr (std::same_as<T, bool>) {
      return std::int64_t{content};
    } else {
      return content;
    }
  };
  return std::visit(convert, content_);
}

std::string Value::text() const {
  if (form_ == Form::unclear_bits) {
    throw TypeError("MariaDB has sent this BIT in a form with two meanings: select it with + 0");
  }
  const Data held = data();
  if (const auto* const view = std::get_if<std::string_view>(&held)) return std::string(*view);
  if (const auto* const number = std::get_if<std::int64_t>(&held)) return std::to_string(*number);
  if (const auto* const number = std::get_if<std::uint64_t>(&held)) return std::to_string(*number);
  if (const auto* const number = std::get_if<double>(&held)) return fmt::format("{}", *number);
  throw TypeError("the value is NULL: ask is_null(), or read it as a std::optional");
}

std::string Value::whole_number_text() const {
  const auto* const real = std::get_if<double>(&content_);
  if (real != nullptr && std::trunc(*real) == *real) return fmt::format("{:.0f}", *real + 0.0);
  std::string digits = text();
  const std::size_t point = digits.find('.');
  if (point != std::string::npos && digits.find_first_not_of('0', point + 1) == std::string::npos) {
    digits.resize(point);
  }
  return digits;
}

detail::Time Value::time() const {
  if (form_ == Form::local_time) throw TypeError(detail::needs_utc);
  return detail::read_time(text());
}

}  // namespace fibloop::sql
