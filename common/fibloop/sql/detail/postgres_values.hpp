// Values in the form that libpq sends, and from the form that it receives.
#pragma once

#include <libpq-fe.h>

#include <fibloop/sql/detail/placeholders.hpp>

namespace fibloop::sql::detail {

/// A statement's parameters, as the arrays that PQsendQueryParams takes. They view the values.
class PostgresParameters {
 public:
  PostgresParameters(std::span<const Value> values, std::span<const Position> positions);

  /// A string is sent as text, unless it is for a bytea. For most strings the two forms are the
  /// same. This says whether some string here differs, so that its type must be found out.
  bool need_their_types() const;
  /// Sends this parameter, if it is a string, as raw bytes.
  void send_as_bytes(std::size_t index);
  /// Throws std::invalid_argument if a string that goes as text would be cut short.
  void refuse_nul_in_text() const;

  int count() const { return static_cast<int>(types.size()); }

  std::vector<Oid> types;
  std::vector<const char*> starts;
  std::vector<int> lengths;
  std::vector<int> formats;

 private:
  std::span<const Value> values_;
  std::vector<std::string> digits_;  // Of the numbers among them.
};

/// From a result that holds one row.
Row::Names postgres_column_names(const PGresult* row);
std::vector<Value> postgres_values(const PGresult* row);

}  // namespace fibloop::sql::detail
