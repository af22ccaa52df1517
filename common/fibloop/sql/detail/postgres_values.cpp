#include <fibloop/sql/detail/postgres_values.hpp>

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include <fibloop/sql/detail/connection.hpp>
#include <fibloop/sql/detail/placeholders.hpp>

namespace fibloop::sql::detail {
namespace {

constexpr int text_format = 0;
constexpr int binary_format = 1;

// From the catalogue pg_type, where they never change.
enum PgType : Oid {
  untyped = 0,  // The server works it out from the statement, as for a quoted literal.
  boolean = 16,
  bytea = 17,
  int8 = 20,
  int2 = 21,
  int4 = 23,
  float4 = 700,
  float8 = 701,
  bit = 1560,
  numeric = 1700,
};

struct ArrayType {
  Oid of;
  Oid array;
};

/// Of the numbers, each can hold those before it.
constexpr std::array<ArrayType, 7> array_types{{{untyped, untyped},
                                                {boolean, 1000},
                                                {bytea, 1001},
                                                {int4, 1007},
                                                {int8, 1016},
                                                {numeric, 1231},
                                                {float8, 1022}}};

/// The type that the value's literal has.
Oid type_of(const Value& value) {
  if (value.is_boolean()) return boolean;
  if (value.form() == Value::Form::bytes) return bytea;
  const Value::Data data = value.data();
  if (const auto* const integer = std::get_if<std::int64_t>(&data)) {
    return std::in_range<std::int32_t>(*integer) ? int4 : int8;
  }
  if (const auto* const real = std::get_if<double>(&data)) {
    return std::isfinite(*real) ? numeric : float8;
  }
  return std::holds_alternative<std::uint64_t>(data) ? numeric : untyped;
}

Oid type_of(const std::vector<Value>& items) {
  const auto* widest = array_types.begin();
  for (const Value& item : items) {
    widest = std::max(widest, std::ranges::find(array_types, type_of(item), &ArrayType::of));
  }
  return widest->array;
}

std::string text_of(const Value& value) {
  const Value::Data data = value.data();
  if (const auto* const real = std::get_if<double>(&data)) return literal_of(*real);
  if (value.form() != Value::Form::bytes) return value.as<std::string>();
  return "\\x" + hex_of(*value.bytes());
}

std::string text_of(const std::vector<Value>& items) {
  std::string text = "{";
  for (const Value& item : items) {
    if (text.size() > 1) text += ',';
    if (item.is_null()) {
      text += "NULL";
      continue;
    }
    text += '"';
    for (const char byte : text_of(item)) {
      if (byte == '"' || byte == '\\') text += '\\';
      text += byte;
    }
    text += '"';
  }
  return text + '}';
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
  builder.add_string({reinterpret_cast<const char*>(bytes.get()), size}, Value::Form::bytes);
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

void PostgresParameters::assign(std::span<const Value> values) {
  if (values.size() > most_parameters) {
    throw std::invalid_argument("a statement may have at most 65,535 parameters");
  }
  types.resize(values.size());
  starts.assign(values.size(), nullptr);
  lengths.assign(values.size(), 0);
  formats.assign(values.size(), text_format);
  literals_.resize(values.size());
  for (std::size_t index = 0; index < values.size(); ++index) {
    const Value& value = values[index];
    const std::vector<Value>* const items = value.items();
    types[index] = items != nullptr ? type_of(*items) : type_of(value);
    if (value.is_null()) continue;
    if (!value.bytes()) literals_[index] = items != nullptr ? text_of(*items) : text_of(value);
    const std::string_view text = value.bytes().value_or(literals_[index]);
    if (text.size() >= 1 << 30) throw std::invalid_argument("a parameter must be under 1 GiB");
    if (types[index] == bytea) {
      formats[index] = binary_format;
    } else if (text.find('\0') != std::string_view::npos) {
      throw std::invalid_argument("PostgreSQL's text cannot hold a NUL byte: use sql::Bytes");
    }
    starts[index] = text.data();  // A parameter owns its std::string, so a NUL follows.
    lengths[index] = static_cast<int>(text.size());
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
