// Values on their way to the server and back: parameters, columns, rows.
#pragma once

#include <charconv>
#include <concepts>
#include <cstdint>
#include <memory>
#include <memory_resource>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include <fibloop/sql/errors.hpp>

namespace fibloop::sql {

namespace detail {
class ResultBuilder;
}

/// NULL, an integer, a floating-point number, or a string, which holds text and bytes alike.
/// A boolean is 0 or 1, and a BIT column is an integer. Decimals, dates and all other types are
/// strings, as the server writes them.
class Value {
 public:
  /// std::uint64_t is only for what std::int64_t cannot hold. A string lasts as long as its Value.
  using Data = std::variant<std::monostate, std::int64_t, std::uint64_t, double, std::string_view>;

  /// Bytes that a result keeps for the values of its rows, which saves an allocation for each.
  class Borrowed {
    friend class Value;
    friend class detail::ResultBuilder;
    explicit Borrowed(std::string_view bytes) : bytes_(bytes) {}
    std::string_view bytes_;
  };

  Value() = default;
  Value(std::nullptr_t) {}
  Value(std::nullopt_t) {}
  template <std::integral Number>
  Value(Number number) : content_(content_of(number)) {}
  Value(char) = delete;  // Would 'a' be text or 97?
  Value(double number) : content_(number) {}
  Value(std::string bytes) : content_(std::make_unique<const std::string>(std::move(bytes))) {}
  Value(std::string_view bytes) : Value(std::string(bytes)) {}
  Value(const char* text) : Value(text != nullptr ? Value(std::string(text)) : Value()) {}
  template <typename T>
  Value(std::optional<T> value) : Value(value ? Value(std::move(*value)) : Value()) {}
  explicit Value(Borrowed borrowed) : content_(borrowed.bytes_) {}

  /// A copy has a string of its own, so it may outlive the row that it came from.
  Value(const Value& other);
  Value& operator=(const Value& other) { return *this = Value(other); }
  Value(Value&&) noexcept = default;
  Value& operator=(Value&&) noexcept = default;

  bool is_null() const { return std::holds_alternative<std::monostate>(content_); }
  /// Whether its 0 or 1 came from a `bool`, or from a boolean of PostgreSQL.
  bool is_boolean() const { return std::holds_alternative<bool>(content_); }
  Data data() const;
  /// Nothing unless it is a string. The bytes last as long as this Value.
  std::optional<std::string_view> bytes() const {
    if (const auto* const borrowed = std::get_if<std::string_view>(&content_)) return *borrowed;
    const auto* const owned = std::get_if<OwnString>(&content_);
    if (owned == nullptr) return std::nullopt;
    if (*owned == nullptr) return "";  // It has been moved from.
    return **owned;
  }
  bool operator==(const Value& other) const { return data() == other.data(); }

  /// T is bool, an integer type, double, std::string, std::string_view, or a std::optional of one,
  /// which takes NULL too. Throws TypeError rather than cut a number short. A view is only of a
  /// string, and lasts as long as this Value.
  template <typename T>
  T as() const {
    if constexpr (std::same_as<T, std::string>) {
      return text();
    } else if constexpr (std::same_as<T, std::string_view>) {
      if (const auto view = bytes()) return *view;
      throw TypeError("the value is NULL or a number, so it has no bytes to view");
    } else if constexpr (std::same_as<T, bool>) {
      return as<std::int64_t>() != 0;
    } else if constexpr (std::is_arithmetic_v<T>) {
      return as_number<T>();
    } else {
      return is_null() ? T() : T(as<typename T::value_type>());
    }
  }

 private:
  // A result holds thousands of these, so a string of its own is kept out of line.
  using OwnString = std::unique_ptr<const std::string>;
  using Content = std::variant<std::monostate, bool, std::int64_t, std::uint64_t, double,
                               std::string_view, OwnString>;

  template <std::integral Number>
  static Content content_of(Number number) {
    if constexpr (std::same_as<Number, bool>) return number;
    if (std::in_range<std::int64_t>(+number)) return static_cast<std::int64_t>(number);
    return static_cast<std::uint64_t>(number);
  }

  std::string text() const;
  /// Like `text`, but a whole number has no fraction and no exponent: 10.00 gives "10".
  std::string whole_number_text() const;

  template <typename Number>
  Number as_number() const {
    if (const auto* const flag = std::get_if<bool>(&content_)) return *flag ? 1 : 0;
    if constexpr (std::integral<Number>) {
      const auto* const integer = std::get_if<std::int64_t>(&content_);
      if (integer != nullptr && std::in_range<Number>(*integer)) {
        return static_cast<Number>(*integer);
      }
    } else if constexpr (std::same_as<Number, double>) {
      if (const auto* const real = std::get_if<double>(&content_)) return *real;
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

  Content content_;
};

namespace detail {

/// The values of some neighbouring rows, one row after another.
struct RowBlock {
  std::shared_ptr<const std::vector<std::string>> names;
  std::size_t columns = 0;
  std::vector<Value> values{};
  std::pmr::monotonic_buffer_resource strings{};  ///< What the values borrow.
};

}  // namespace detail

/// It keeps its values alive, so it may outlive its Result.
class Row {
 public:
  using Names = std::shared_ptr<const std::vector<std::string>>;

  Row(Names names, std::vector<Value> values);
  /// For the drivers.
  Row(std::shared_ptr<const detail::RowBlock> block, const Value* first)
      : block_(std::move(block)), first_(first) {}

  /// Both throw std::out_of_range if there is no such column, or the name is ambiguous.
  const Value& operator[](std::size_t column) const {
    if (column >= block_->columns) refuse_column(column);
    return first_[column];
  }
  const Value& operator[](std::string_view name) const;

  const std::vector<std::string>& names() const { return *block_->names; }
  std::span<const Value> values() const { return {first_, block_->columns}; }

 private:
  [[noreturn]] void refuse_column(std::size_t column) const;

  std::shared_ptr<const detail::RowBlock> block_;
  const Value* first_;
};

struct Result {
  std::vector<Row> rows{};
  /// The rows that the statement inserted, deleted, matched for an update, or returned.
  std::uint64_t affected_rows = 0;
  /// The AUTO_INCREMENT value of MySQL's first new row. On PostgreSQL, use RETURNING.
  std::uint64_t insert_id = 0;
};

}  // namespace fibloop::sql
