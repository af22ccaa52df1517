// Values in the form that libmariadb sends, and from the form that it receives.
#pragma once

#include <mysql.h>

#include <array>

#include <fibloop/sql/detail/result_builder.hpp>
#include <fibloop/sql/pool.hpp>

namespace fibloop::sql::detail {

/// MySQL's protocol has neither lists nor booleans.
inline bool needs_writing_out(const Value& value) {
  return value.items() != nullptr || value.is_boolean();
}

/// The same request, with TRUE or FALSE for each boolean, and a placeholder for each item of a
/// list.
Request written_out(const Request& request);

/// A statement's parameters, as the array that mysql_stmt_bind_param takes. It views the values.
class MariadbParameters {
 public:
  /// Throws std::invalid_argument for a time point, unless the session is in UTC.
  void assign(std::span<const Value> values, bool is_in_utc);

  std::vector<MYSQL_BIND> binds;

 private:
  std::vector<Value::Data> data_;
  std::vector<std::string> decimals_;
};

/// Where libmariadb puts one column of each row that it fetches.
class ColumnBuffer {
 public:
  /// It points into this buffer.
  MYSQL_BIND bind_to(const MYSQL_FIELD& field, bool is_in_utc);
  /// Gives the builder the column's value in the row that was fetched last.
  void read(MYSQL_STMT* statement, unsigned column, ResultBuilder& builder) const;

 private:
  std::string_view short_bytes() const { return {short_bytes_.data(), length_}; }
  void read_bits(ResultBuilder& builder) const;
  std::string read_long_bytes(MYSQL_STMT* statement, unsigned column) const;

  enum_field_types type_ = MYSQL_TYPE_STRING;
  Value::Form form_ = Value::Form::text;
  bool is_unsigned_ = false;
  std::size_t bits_ = 0;  // These two are for a BIT.
  bool is_computed_ = false;
  std::int64_t integer_ = 0;
  float single_ = 0;
  double real_ = 0;
  std::array<char, 256> short_bytes_{};  // A longer string takes a second call.
  unsigned long length_ = 0;
  my_bool is_null_ = 0;
};

}  // namespace fibloop::sql::detail
