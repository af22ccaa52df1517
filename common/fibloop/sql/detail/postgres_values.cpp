#include <fibloop/sql/detail/postgres_values.hpp>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>

#include <fibloop/util/text.hpp>

namespace fibloop::sql::detail {
namespace {

constexpr int text_format = 0;
constexpr int binary_format = 1;

/// A number must say that it is one. Left to guess, the server takes the 10 and 9 of GREATEST(?, ?)
/// for text, and the 2.0 of 5 / ? for an integer.
PgType type_of(const Value& value, Position position) {
  const Value::Data data = value.data();
  const bool for_column = position == Position::column_value;
  if (const auto* const real = std::get_if<double>(&data)) {
    // On its way into a decimal column, a float8 would be rounded to 15 digits.
    return for_column && std::isnormal(*real) ? numeric : float8;
  }
  if (std::holds_alternative<std::uint64_t>(data)) return numeric;
  if (position == Position::null_test) return plain_text;  // Nothing there suggests a type.

  const auto* const integer = std::get_if<std::int64_t>(&data);
  if (integer == nullptr || value.is_boolean()) return inferred;
  if (!std::in_range<std::int32_t>(*integer)) return int8;
  // As on MySQL, 1 then suits a boolean column, and 7 a text column. Elsewhere it is an int4, as in
  // a statement's text: few functions take an int8.
  return for_column ? inferred : int4;
}

template <typename Number>
Number parse_number(std::string_view text, auto... base) {
  Number number{};
  std::from_chars(text.data(), text.data() + text.size(), number, base...);
  return number;
}

void add_bytes(ResultBuilder& builder, const char* escaped) {
  std::size_t size = 0;
  const std::unique_ptr<unsigned char, decltype(&PQfreemem)> bytes(
      PQunescapeBytea(reinterpret_cast<const unsigned char*>(escaped), &size), PQfreemem);
  if (!bytes) throw std::bad_alloc();
  builder.add_string({reinterpret_cast<const char*>(bytes.get()), size});
}

/// libpq ends each value with a NUL, which `length` does not count.
void add_value(ResultBuilder& builder, Oid type, const char* start, std::size_t length) {
  const std::string_view text(start, length);
  switch (type) {
    case boolean:
      return builder.add(text == "t");
    case int2:
    case int4:
    case int8:
      return builder.add(parse_number<std::int64_t>(text));
    case float4:
    case float8:
      return builder.add(parse_number<double>(text));
    case bit:
      if (text.size() <= 64) return builder.add(parse_number<std::uint64_t>(text, 2));
      return builder.add_string(text);
    case bytea:
      return add_bytes(builder, start);
    default:
      return builder.add_string(text);
  }
}

}  // namespace

PostgresParameters::PostgresParameters(std::span<const Value> values,
                                       std::span<const Position> positions)
    : types(values.size()),
      starts(values.size()),
      lengths(values.size()),
      formats(values.size(), text_format),
      values_(values),
      digits_(values.size()) {
  for (std::size_t index = 0; index < values.size(); ++index) {
    types[index] = type_of(values[index], positions[index]);
    if (values[index].is_null()) continue;
    const std::optional<std::string_view> bytes = values[index].bytes();
    if (!bytes) digits_[index] = values[index].as<std::string>();
    const std::string_view text = bytes.value_or(digits_[index]);
    if (text.size() >= 1 << 30) throw std::invalid_argument("a parameter must be under 1 GiB");
    starts[index] = text.data();  // A parameter owns its std::string, so a NUL follows.
    lengths[index] = static_cast<int>(text.size());
  }
}

std::vector<int> PostgresParameters::doubtful_strings() const {
  std::vector<int> indices;
  for (int index = 0; index < count(); ++index) {
    const std::optional<std::string_view> bytes = values_[index].bytes();
    if (bytes && (bytes->find('\\') != std::string::npos ||
                  bytes->find('\0') != std::string::npos || !is_utf8(*bytes))) {
      indices.push_back(index);
    }
  }
  return indices;
}

void PostgresParameters::send_as_bytes(int index) { formats.at(index) = binary_format; }

void PostgresParameters::refuse_nul_in_text() const {
  for (int index = 0; index < count(); ++index) {
    const std::string_view text(starts[index], lengths[index]);
    if (formats[index] == text_format && text.find('\0') != std::string_view::npos) {
      throw std::invalid_argument("PostgreSQL's text cannot hold a NUL byte: use bytea");
    }
  }
}

std::vector<std::string> postgres_column_names(const PGresult* rows) {
  std::vector<std::string> names(PQnfields(rows));
  for (int column = 0; column < PQnfields(rows); ++column) names[column] = PQfname(rows, column);
  return names;
}

void add_postgres_row(const PGresult* rows, int row, ResultBuilder& builder) {
  builder.add_row([&](int column) {
    const int length = PQgetlength(rows, row, column);
    if (length == 0 && PQgetisnull(rows, row, column) != 0) return builder.add(nullptr);
    add_value(builder, PQftype(rows, column), PQgetvalue(rows, row, column), length);
  });
}

}  // namespace fibloop::sql::detail
