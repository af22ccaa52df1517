// A statement on its way to a driver.
#pragma once

#include <span>

#include <fibloop/sql/detail/session_change.hpp>
#include <fibloop/sql/result.hpp>

namespace fibloop::sql::detail {

/// It views the text and the parameters, which must outlast it.
struct Statement {
  Statement(std::string_view sql, std::span<const Value> values, Dialect dialect)
      : text(sql),
        parameters(values),
        tokens(text, dialect),
        change(session_change_of(tokens, dialect)) {
    if (text.find('\0') != std::string_view::npos) {
      throw std::invalid_argument("the statement holds a NUL byte: pass such values as parameters");
    }
  }

  void require_parameter_count(std::size_t placeholders) const {
    if (placeholders == parameters.size()) return;
    throw std::invalid_argument("the statement has " + std::to_string(placeholders) +
                                " placeholders, but got " + std::to_string(parameters.size()) +
                                " parameters");
  }

  std::string_view text;
  std::span<const Value> parameters;
  Tokens tokens;
  SessionChange change;
};

/// Both protocols count parameters in 16 bits.
inline constexpr std::size_t most_parameters = 65'535;

}  // namespace fibloop::sql::detail
