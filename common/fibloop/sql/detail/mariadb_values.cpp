#include <fibloop/sql/detail/mariadb_values.hpp>

#include <bit>
#include <cmath>
#include <regex>

#include <fmt/format.h>

#include <fibloop/sql/detail/connection.hpp>
#include <fibloop/sql/detail/placeholders.hpp>
#include <fibloop/util/text.hpp>

namespace fibloop::sql::detail {
namespace {

/// The highest byte comes first.
std::uint64_t number_from_bits(std::string_view bytes) {
  std::uint64_t number = 0;
  for (const unsigned char byte : bytes) number = number << 8 | byte;
  return number;
}

/// The FLOAT 0.1 is read as 0.1, as PostgreSQL writes it. A cast would make it 0.10000000149.
double widen(float number) { return Value(fmt::format("{}", number)).as<double>(); }

/// A DECIMAL has at most 38 digits after its point, and 65 in all.
bool fits_a_decimal(double number) {
  return number == 0 || (std::abs(number) >= 1e-20 && std::abs(number) < 1e27);
}

/// Adds a list to a text that ends with "= ANY(" or "<> ALL(". Those become IN and NOT IN, because
/// with a subquery, an UPDATE would read and lock every row.
void add_list(std::string& text, std::size_t items) {
  static const std::regex comparison(R"(([<>!=]+)\s*(ANY|ALL)\s*\(\s*$)", std::regex::icase);
  std::smatch found;
  std::regex_search(text, found, comparison);
  const bool is_any = same_ignoring_case(found.str(2), "ANY");
  if (found.empty() || (is_any ? found[1] != "=" : found[1] != "<>" && found[1] != "!=")) {
    throw std::invalid_argument("on MySQL, a list can only stand in = ANY(?) or <> ALL(?)");
  }
  text.replace(found.position(), found.length(), is_any ? " IN (" : " NOT IN (");
  text += items == 0 ? "SELECT NULL FROM DUAL WHERE FALSE" : "?";
  for (; items > 1; --items) text += ", ?";
}

Value::Form form_of(const MYSQL_FIELD& field, bool is_in_utc) {
  constexpr unsigned binary_character_set = 63;
  switch (field.type) {
    case MYSQL_TYPE_DATETIME:
    case MYSQL_TYPE_TIMESTAMP:
      return is_in_utc ? Value::Form::text : Value::Form::local_time;
    case MYSQL_TYPE_STRING:
    case MYSQL_TYPE_VAR_STRING:
    case MYSQL_TYPE_TINY_BLOB:
    case MYSQL_TYPE_MEDIUM_BLOB:
    case MYSQL_TYPE_LONG_BLOB:
    case MYSQL_TYPE_BLOB:
      return field.charsetnr == binary_character_set ? Value::Form::bytes : Value::Form::text;
    default:
      return Value::Form::text;
  }
}

/// It points into the value.
MYSQL_BIND bind_to(const Value::Data& value) {
  MYSQL_BIND bind{.buffer_type = MYSQL_TYPE_NULL};
  const auto point_at = [&](const void* data, enum_field_types type) {
    bind.buffer = const_cast<void*>(data);
    bind.buffer_type = type;
  };
  if (const auto* const integer = std::get_if<std::int64_t>(&value)) {
    point_at(integer, MYSQL_TYPE_LONGLONG);
  } else if (const auto* const large = std::get_if<std::uint64_t>(&value)) {
    point_at(large, MYSQL_TYPE_LONGLONG);
    bind.is_unsigned = 1;
  } else if (const auto* const real = std::get_if<double>(&value)) {
    point_at(real, MYSQL_TYPE_DOUBLE);
  } else if (const auto* const bytes = std::get_if<std::string_view>(&value)) {
    point_at(bytes->data(), MYSQL_TYPE_STRING);
    bind.buffer_length = bytes->size();
  }
  return bind;
}

}  // namespace

Request written_out(const Request& request) {
  const std::string_view text = request.statement.text;
  const std::vector<std::string_view> placeholders = find_placeholders(text, Dialect::mysql);
  require_parameter_count(placeholders.size(), request.parameters.size());
  Request plain{{"", request.statement.kind}};
  const char* copied_up_to = text.begin();
  for (std::size_t index = 0; index < placeholders.size(); ++index) {
    const Value& value = request.parameters[index];
    std::string piece(std::exchange(copied_up_to, placeholders[index].end()),
                      placeholders[index].begin());
    if (const std::vector<Value>* const items = value.items()) {
      add_list(piece, items->size());
      plain.parameters.insert(plain.parameters.end(), items->begin(), items->end());
    } else if (value.is_boolean()) {
      piece += value.as<bool>() ? " TRUE " : " FALSE ";
    } else {
      piece += '?';
      plain.parameters.push_back(value);
    }
    plain.statement.text += piece;
  }
  plain.statement.text.append(copied_up_to, text.end());
  return plain;
}

void MariadbParameters::assign(std::span<const Value> values, bool is_in_utc) {
  binds.resize(values.size());
  data_.resize(values.size());
  decimals_.resize(values.size());
  for (std::size_t index = 0; index < values.size(); ++index) {
    const Value::Data& data = data_[index] = values[index].data();
    MYSQL_BIND& bind = binds[index] = bind_to(data);
    const auto* const real = std::get_if<double>(&data);
    if (real != nullptr && fits_a_decimal(*real)) {
      bind = bind_to(decimals_[index] = literal_of(*real));
      bind.buffer_type = MYSQL_TYPE_NEWDECIMAL;
    } else if (values[index].form() == Value::Form::bytes) {
      bind.buffer_type = MYSQL_TYPE_BLOB;
    } else if (values[index].form() == Value::Form::time_point) {
      if (!is_in_utc) throw std::invalid_argument(needs_utc);
      bind.buffer_length -= utc_suffix.size();
    }
  }
}

MYSQL_BIND ColumnBuffer::bind_to(const MYSQL_FIELD& field, bool is_in_utc) {
  MYSQL_BIND bind{.length = &length_, .is_null = &is_null_};
  switch (field.type) {
    case MYSQL_TYPE_TINY:
    case MYSQL_TYPE_SHORT:
    case MYSQL_TYPE_INT24:
    case MYSQL_TYPE_LONG:
    case MYSQL_TYPE_LONGLONG:
      type_ = bind.buffer_type = MYSQL_TYPE_LONGLONG;
      is_unsigned_ = (field.flags & UNSIGNED_FLAG) != 0;
      bind.is_unsigned = static_cast<my_bool>(is_unsigned_);
      bind.buffer = &integer_;
      break;
    case MYSQL_TYPE_FLOAT:
      type_ = bind.buffer_type = MYSQL_TYPE_FLOAT;
      bind.buffer = &single_;
      break;
    case MYSQL_TYPE_DOUBLE:
      type_ = bind.buffer_type = MYSQL_TYPE_DOUBLE;
      bind.buffer = &real_;
      break;
    default:
      type_ = field.type;
      bits_ = field.length;
      is_computed_ = (field.flags & BINARY_FLAG) != 0;
      form_ = form_of(field, is_in_utc);
      bind.buffer_type = MYSQL_TYPE_STRING;
      bind.buffer = short_bytes_.data();
      bind.buffer_length = short_bytes_.size();
  }
  return bind;
}

void ColumnBuffer::read(MYSQL_STMT* statement, unsigned column, ResultBuilder& builder) const {
  if (is_null_ != 0) return builder.add(nullptr);
  switch (type_) {
    case MYSQL_TYPE_LONGLONG:
      if (is_unsigned_) return builder.add(static_cast<std::uint64_t>(integer_));
      return builder.add(integer_);
    case MYSQL_TYPE_FLOAT:
      return builder.add(widen(single_));
    case MYSQL_TYPE_DOUBLE:
      return builder.add(real_);
    case MYSQL_TYPE_BIT:
      return read_bits(builder);
    default:
      if (length_ <= short_bytes_.size()) return builder.add_string(short_bytes(), form_);
      return builder.add_string(read_long_bytes(statement, column), form_);
  }
}

/// A BIT column comes as bytes. One that an expression has passed on comes as bytes or as decimal
/// digits, and the server does not say which. Nearly always, only one of the two can be meant.
void ColumnBuffer::read_bits(ResultBuilder& builder) const {
  const std::string_view sent = short_bytes();
  const std::uint64_t from_bytes = number_from_bits(sent);
  std::uint64_t from_digits = 0;
  std::from_chars(sent.begin(), sent.end(), from_digits);
  if (!is_computed_ || sent != std::to_string(from_digits)) return builder.add(from_bytes);
  const bool may_be_bytes =
      sent.size() == (bits_ + 7) / 8 && std::cmp_less_equal(std::bit_width(from_bytes), bits_);
  if (!may_be_bytes) return builder.add(from_digits);
  builder.add_string(sent, Value::Form::unclear_bits);
}

std::string ColumnBuffer::read_long_bytes(MYSQL_STMT* statement, unsigned column) const {
  std::string bytes(length_, '\0');
  MYSQL_BIND whole{.buffer = bytes.data(), .buffer_length = length_};
  whole.buffer_type = MYSQL_TYPE_STRING;
  if (mysql_stmt_fetch_column(statement, &whole, column, 0) != 0) {
    throw std::runtime_error(mysql_stmt_error(statement));
  }
  return bytes;
}

}  // namespace fibloop::sql::detail
