// Values in the form that libpq sends, and from the form that it receives.
#pragma once

#include <libpq-fe.h>

#include <fibloop/sql/detail/placeholders.hpp>
#include <fibloop/sql/detail/result_builder.hpp>

namespace fibloop::sql::detail {

// From the catalogue pg_type, where they never change.
enum PgType : Oid {
  inferred = 0,  // The server works it out from the statement.
  boolean = 16,
  bytea = 17,
  int8 = 20,
  int2 = 21,
  int4 = 23,
  plain_text = 25,
  float4 = 700,
  float8 = 701,
  bit = 1560,
  numeric = 1700,
  first_user_defined = 16384,
};

/// A statement's parameters, as the arrays that PQsendQueryParams takes. They view the values.
class PostgresParameters {
 public:
  PostgresParameters(std::span<const Value> values, std::span<const Position> positions);

  /// A string is sent as text, unless it is for a bytea. For most strings the two forms are the
  /// same. These are the indices of the others, whose types must be found out.
  std::vector<int> doubtful_strings() const;
  void send_as_bytes(int index);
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

std::vector<std::string> postgres_column_names(const PGresult* rows);
void add_postgres_row(const PGresult* rows, int row, ResultBuilder& builder);

}  // namespace fibloop::sql::detail
