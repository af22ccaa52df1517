// Values in the form that libpq sends, and from the form that it receives.
#pragma once

#include <libpq-fe.h>

#include <fibloop/sql/detail/result_builder.hpp>

namespace fibloop::sql::detail {

/// A statement's parameters, as the arrays that PQsendQueryParams takes. They view the values.
class PostgresParameters {
 public:
  /// Throws std::invalid_argument for what PostgreSQL cannot take.
  void assign(std::span<const Value> values);

  int count() const { return static_cast<int>(types.size()); }

  std::vector<Oid> types;
  std::vector<const char*> starts;
  std::vector<int> lengths;
  std::vector<int> formats;

 private:
  std::vector<std::string> literals_;  // Of those that are not strings.
};

std::vector<std::string> postgres_column_names(const PGresult* rows);
void add_postgres_row(const PGresult* rows, int row, ResultBuilder& builder);

}  // namespace fibloop::sql::detail
