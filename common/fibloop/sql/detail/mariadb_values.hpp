// Values in the form that libmariadb sends, and from the form that it receives.
#pragma once

#include <mysql.h>

#include <array>

#include <fibloop/sql/detail/result_builder.hpp>

namespace fibloop::sql::detail {

/// It points into the value.
MYSQL_BIND bind_parameter(const Value::Data& value);

/// Where libmariadb puts one column of each row that it fetches.
class ColumnBuffer {
 public:
  /// It points into this buffer.
  MYSQL_BIND bind_to(const MYSQL_FIELD& field);
  /// Gives the builder the column's value in the row that was fetched last.
  void read(MYSQL_STMT* statement, unsigned column, ResultBuilder& builder) const;

 private:
  std::string read_long_bytes(MYSQL_STMT* statement, unsigned column) const;

  enum_field_types type_ = MYSQL_TYPE_STRING;
  bool is_unsigned_ = false;
  std::int64_t integer_ = 0;
  float single_ = 0;
  double real_ = 0;
  std::array<char, 256> short_bytes_{};  // A longer string takes a second call.
  unsigned long length_ = 0;
  my_bool is_null_ = 0;
};

}  // namespace fibloop::sql::detail
