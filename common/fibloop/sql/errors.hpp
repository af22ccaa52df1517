// The ways in which a statement can fail, apart from Cancelled, TimedOut, QueueFull and PoolClosed.
#pragma once

#include <stdexcept>
#include <string>
#include <utility>

namespace fibloop::sql {

/// The server refused the statement. `what()` is its message.
struct Error : std::runtime_error {
  Error(const std::string& message, std::string state, unsigned error_number = 0,
        std::string violated = {})
      : std::runtime_error(message),
        sqlstate(std::move(state)),
        number(error_number),
        constraint(std::move(violated)) {}

  std::string sqlstate;  ///< Five characters. The first two are the class, such as "23".
  unsigned number;       ///< MySQL's own code, such as 1062. PostgreSQL has none.
  /// The name of the unique key, foreign key or check that was violated. Otherwise it is empty.
  std::string constraint;
};

/// The transaction clashed with another, or the two were deadlocked, and it has been rolled back.
/// It may well succeed if it is run again from its start.
struct SerializationFailure : Error {
  using Error::Error;
};

/// No connection could be made, so the statement did not run.
struct ConnectFailed : Error {
  using Error::Error;
};

/// The statement may or may not have run. It is not sent again.
struct ConnectionLost : Error {
  using Error::Error;
};

/// A value is NULL, or cannot be held by the type that was asked for.
struct TypeError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

}  // namespace fibloop::sql
