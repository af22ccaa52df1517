// A value on its way to the server or back: a parameter, or one column of a row.
#pragma once

#include <charconv>
#include <chrono>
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
#include <fibloop/sql/times.hpp>

namespace fibloop::sql {

namespace detail {
class ResultBuilder;

template <typename T>
concept Optional = std::same_as<T, std::optional<typename T::value_type>>;

template <typename T>
concept Vector = std::same_as<T, std::vector<typename T::value_type>>;

template <typename T>
concept SystemTime = std::same_as<T, std::chrono::sys_time<typename T::duration>>;
}  // namespace detail

/// Bytes that are not text, for a `bytea` or a `BLOB`.
struct Bytes {
  std::string content;

  bool operator==(const Bytes&) const = default;
};

/// NULL, a boolean, a number, a string, or a list of such. Decimals, dates and all other types are
/// strings, as the server writes them.
class Value {
 public:
  /// A boolean is 0 or 1. std::uint64_t is only for what std::int64_t cannot hold. A string lasts
  /// as long as its Value.
  using Data = std::variant<std::monostate, std::int64_t, std::uint64_t, double, std::string_view>;

  /// What a string stands for.
  enum class Form : std::uint8_t {
    text,
    bytes,
    time_point,    ///< One that the program gave, written in UTC.
    local_time,    ///< A time that MySQL wrote in a zone other than UTC, and did not say which.
    unclear_bits,  ///< A BIT that MariaDB has sent either as digits or as bytes.
  };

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
  Value(std::string text) : Value(std::move(text), Form::text) {}
  Value(std::string_view text) : Value(std::string(text)) {}
  Value(const char* text) : Value(text != nullptr ? Value(std::string(text)) : Value()) {}
  Value(Bytes bytes) : Value(std::move(bytes.content), Form::bytes) {}
  /// These three throw std::invalid_argument outside the years 1 to 9999.
  Value(std::chrono::year_month_day date) : Value(detail::write_date(date)) {}
  Value(std::chrono::sys_days date) : Value(std::chrono::year_month_day(date)) {}
  template <typename Unit>
  Value(std::chrono::sys_time<Unit> time) : Value(detail::write_time(time), Form::time_point) {}
  template <typename T>
  Value(std::optional<T> value) : Value(value ? Value(std::move(*value)) : Value()) {}
  /// A list, for `= ANY(?)`.
  template <typename T>
    requires(!std::same_as<T, Value>)
  Value(const std::vector<T>& items)
      : content_(std::make_shared<const std::vector<Value>>(items.begin(), items.end())) {
    static_assert(sizeof(T) > 1 || std::same_as<T, bool>, "pass bytes as sql::Bytes");
    static_assert(!detail::Vector<T>, "a list cannot hold lists");
  }
  Value(Borrowed borrowed, Form form) : content_(borrowed.bytes_), form_(form) {}

  /// A copy has a string of its own, so it may outlive the row that it came from.
  Value(const Value& other);
  Value& operator=(const Value& other) { return *this = Value(other); }
  Value(Value&&) noexcept = default;
  Value& operator=(Value&&) noexcept = default;

  bool is_null() const { return std::holds_alternative<std::monostate>(content_); }
  /// Whether its 0 or 1 came from a `bool`, or from a boolean of PostgreSQL.
  bool is_boolean() const { return std::holds_alternative<bool>(content_); }
  Form form() const { return form_; }
  /// Throws TypeError for a list.
  Data data() const;
  /// Nothing unless it is a string. The bytes last as long as this Value.
  std::optional<std::string_view> bytes() const {
    if (const auto* const borrowed = std::get_if<std::string_view>(&content_)) return *borrowed;
    const auto* const owned = std::get_if<OwnString>(&content_);
    if (owned == nullptr) return std::nullopt;
    if (*owned == nullptr) return "";  // It has been moved from.
    return **owned;
  }
  /// Null unless it is a list.
  const std::vector<Value>* items() const {
    const auto* const list = std::get_if<List>(&content_);
    return list != nullptr ? list->get() : nullptr;
  }
  bool operator==(const Value& other) const { return data() == other.data(); }

  /// Throws TypeError for NULL, unless T is a std::optional, and rather than cut a value short. A
  /// view is only of a string, and lasts as long as this Value.
  template <typename T>
  T as() const {
    if constexpr (std::same_as<T, std::string> || std::same_as<T, Bytes>) {
      return T{text()};
    } else if constexpr (std::same_as<T, std::string_view>) {
      if (const auto view = bytes()) return *view;
      throw TypeError("the value is NULL or a number, so it has no bytes to view");
    } else if constexpr (std::same_as<T, bool>) {
      return as<std::int64_t>() != 0;
    } else if constexpr (std::is_arithmetic_v<T>) {
      return as_number<T>();
    } else if constexpr (std::same_as<T, std::chrono::year_month_day>) {
      return as<std::chrono::sys_days>();
    } else if constexpr (detail::SystemTime<T>) {
      return detail::exactly<typename T::duration>(time());
    } else if constexpr (detail::Optional<T>) {
      return is_null() ? T() : T(as<typename T::value_type>());
    } else {
      static_assert(!std::same_as<T, T>,
                    "a SQL value cannot be read as this type: use bool, a number, std::string, "
                    "std::string_view, sql::Bytes, a time point of the system clock, "
                    "std::chrono::year_month_day, or a std::optional of one");
    }
  }

 private:
  // A result holds thousands of these, so a string of its own is kept out of line.
  using OwnString = std::unique_ptr<const std::string>;
  using List = std::shared_ptr<const std::vector<Value>>;
  using Content = std::variant<std::monostate, bool, std::int64_t, std::uint64_t, double,
                               std::string_view, OwnString, List>;

  Value(std::string bytes, Form form)
      : content_(std::make_unique<const std::string>(std::move(bytes))), form_(form) {}

  template <std::integral Number>
  static Content content_of(Number number) {
    if constexpr (std::same_as<Number, bool>) return number;
    if (std::in_range<std::int64_t>(+number)) return static_cast<std::int64_t>(number);
    return static_cast<std::uint64_t>(number);
  }

  std::string text() const;
  /// Like `text`, but a whole number has no fraction and no exponent: 10.00 gives "10".
  std::string whole_number_text() const;
  detail::Time time() const;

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
  Form form_ = Form::text;
};

}  // namespace fibloop::sql
