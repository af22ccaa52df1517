// What Redis answers: a reply, or one of these errors.
#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>
#include <variant>
#include <vector>

namespace fibloop::redis {

/// The server refused the command. `what()` is its message, which starts with a code: "WRONGTYPE".
struct Error : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// No connection could be made, so the command did not run.
struct ConnectFailed : Error {
  using Error::Error;
};

/// The command may or may not have run. It is not sent again.
struct ConnectionLost : Error {
  using Error::Error;
};

/// A reply is not of the kind that was asked for.
struct TypeError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

struct Reply {
  bool is_nil() const { return std::holds_alternative<std::monostate>(data); }

  /// Each throws TypeError if the reply is of another kind.
  std::int64_t integer() const;
  /// Any bytes, or a status such as "OK".
  const std::string& text() const;
  const std::vector<Reply>& items() const;
  const Reply& operator[](std::size_t index) const { return items().at(index); }

  std::variant<std::monostate, std::int64_t, std::string, std::vector<Reply>> data;
};

}  // namespace fibloop::redis
