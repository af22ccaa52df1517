// PostgreSQL numbers its placeholders, and wants to know their types. MySQL does neither.
#pragma once

#include <string>

#include <fibloop/sql/detail/statement.hpp>

namespace fibloop::sql::detail {

/// Where a placeholder stands, as far as that matters to its type.
enum class Position {
  column_value,  ///< `name = ?`, `name <> ?`, `name IN (?, ?)` or `INSERT ... VALUES (?, ?)`.
  null_test,     ///< `? IS NULL`.
  expression,    ///< Anywhere else.
};

struct NumberedText {
  std::string text;
  std::vector<Position> positions;  ///< One for each placeholder.
};

/// Turns each `?` into $1, $2 and so on. `??` stands for a real question mark, as in the JSON
/// operators.
NumberedText number_placeholders(const Statement& statement);

}  // namespace fibloop::sql::detail
