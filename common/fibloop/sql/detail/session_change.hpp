// Whether a statement leaves something behind in its session, such as a setting, a temporary table
// or a lock. Cleaning a connection costs a round trip, so the pool spares it where it safely can.
#pragma once

#include <fibloop/sql/detail/tokens.hpp>

namespace fibloop::sql::detail {

/// In rising order.
enum class SessionChange {
  none,      ///< It reads or writes tables, and calls only functions that are known to be harmless.
  possible,  ///< Anything that we do not know, such as a procedure.
  intended,  ///< That is what it is for, as with SET, USE and CREATE TEMPORARY TABLE.
};

SessionChange session_change_of(const Tokens& tokens, Dialect dialect);

/// Whether it reads what an earlier statement left in the session, as LAST_INSERT_ID() does. Any
/// INSERT leaves that much, and no cleaning follows it.
bool asks_about_an_earlier_statement(const Tokens& tokens);

}  // namespace fibloop::sql::detail
