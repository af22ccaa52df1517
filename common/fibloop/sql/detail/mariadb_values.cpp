#include <fibloop/sql/detail/mariadb_values.hpp>

#include <fmt/format.h>

namespace fibloop::sql::detail {
namespace {

/// A BIT column comes as bytes, the highest first.
std::uint64_t number_from_bits(std::string_view bytes) {
  std::uint64_t number = 0;
  for (const unsigned char byte : bytes) number = number << 8 | byte;
  return number;
}

/// The FLOAT 0.1 is read as 0.1, as PostgreSQL writes it. A cast would make it 0.10000000149.
double widen(float number) { return Value(fmt::format("{}", number)).as<double>(); }

}  // namespace

MYSQL_BIND bind_parameter(const Value::Data& value) {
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

MYSQL_BIND ColumnBuffer::bind_to(const MYSQL_FIELD& field) {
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
      return builder.add(number_from_bits({short_bytes_.data(), length_}));
    default:
      if (length_ <= short_bytes_.size()) return builder.add_string({short_bytes_.data(), length_});
      return builder.add_string(read_long_bytes(statement, column));
  }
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
