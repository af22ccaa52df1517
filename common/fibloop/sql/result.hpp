// Values on their way to the server and back: parameters, columns, rows.
#pragma once

#include <charconv>
#include <concepts>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include <fibloop/sql/errors.hpp>

namespace fibloop::sql {

/// NULL, an integer, a floating-point number, or a string, which holds text and bytes alike.
/// A boolean is 0 or 1, and a BIT column is an integer. Decimals, dates and all other types are
/// strings, as the server writes them.
class Value {
 public:
  /// std::uint64_t is only for what std::int64_t cannot hold.
  using Data = std::variant<std::monostate, std::int64_t, std::uint64_t, double, std::string>;

  Value() = default;
  Value(std::nullptr_t) {}
  Value(std::nullopt_t) {}
  template <std::integral Number>
  Value(Number number)
      : data_(static_cast<std::int64_t>(number)), is_boolean_(std::same_as<Number, bool>) {
    if (!std::in_range<std::int64_t>(+number)) data_ = static_cast<std::uint64_t>(number);
  }
  Value(char) = delete;  // Would 'a' be text or 97?
  Value(double number) : data_(number) {}
  Value(std::string bytes) : data_(std::move(bytes)) {}
  Value(std::string_view bytes) : data_(std::in_place_type<std::string>, bytes) {}
  Value(const char* text) : Value(text != nullptr ? Value(std::string(text)) : Value()) {}
  template <typename T>
  Value(std::optional<T> value) : Value(value ? Value(std::move(*value)) : Value()) {}

  bool is_null() const { return std::holds_alternative<std::monostate>(data_); }
  /// Whether its 0 or 1 came from a `bool`, or from a boolean of PostgreSQL.
  bool is_boolean() const { return is_boolean_; }
  const Data& data() const { return data_; }
  bool operator==(const Value& other) const { return data_ == other.data_; }

  /// T is bool, an integer type, double, std::string, or a std::optional of one, which takes NULL
  /// too. Throws TypeError rather than cut a number short.
  template <typename T>
  T as() const {
    if constexpr (std::same_as<T, std::string>) {
      return text();
    } else if constexpr (std::same_as<T, bool>) {
      return as<std::int64_t>() != 0;
    } else if constexpr (std::is_arithmetic_v<T>) {
      return as_number<T>();
    } else {
      return is_null() ? T() : T(as<typename T::value_type>());
    }
  }

 private:
  std::string text() const;
  /// Like `text`, but a whole number has no fraction and no exponent: 10.00 gives "10".
  std::string whole_number_text() const;

  template <typename Number>
  Number as_number() const {
    if constexpr (std::integral<Number>) {
      const auto* const integer = std::get_if<std::int64_t>(&data_);
      if (integer != nullptr && std::in_range<Number>(*integer)) {
        return static_cast<Number>(*integer);
      }
    } else if constexpr (std::same_as<Number, double>) {
      if (const auto* const real = std::get_if<double>(&data_)) return *real;
    }
    return parse<Number>();
  }

  template <typename Number>
  Number parse() const {
    const std::string digits = std::integral<Number> ? whole_number_text() : text();
    const char* const end = digits.data() + digits.size();
    Number number{};
    const auto result = std::from_chars(digits.data(), end, number);
    if (result.ec != std::errc{} || result.ptr != end) {
      throw TypeError("the value is not a number that this type can hold");
    }
    return number;
  }

  Data data_;
  bool is_boolean_ = false;
};

/// It owns its values, so it may outlive its Result.
class Row {
 public:
  using Names = std::shared_ptr<const std::vector<std::string>>;

  Row(Names names, std::vector<Value> values)
      : names_(std::move(names)), values_(std::move(values)) {}

  /// Both throw std::out_of_range if there is no such column, or the name is ambiguous.
  const Value& operator[](std::size_t column) const { return values_.at(column); }
  const Value& operator[](std::string_view name) const;

  const std::vector<std::string>& names() const { return *names_; }
  const std::vector<Value>& values() const { return values_; }

 private:
  Names names_;
  std::vector<Value> values_;
};

struct Result {
  std::vector<Row> rows{};
  /// The rows that the statement inserted, deleted, matched for an update, or returned.
  std::uint64_t affected_rows = 0;
  /// The AUTO_INCREMENT value of MySQL's first new row. On PostgreSQL, use RETURNING.
  std::uint64_t insert_id = 0;
};

}  // namespace fibloop::sql
