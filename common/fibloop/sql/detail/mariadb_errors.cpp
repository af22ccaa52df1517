#include <fibloop/sql/detail/mariadb_errors.hpp>

#include <errmsg.h>
#include <mysqld_error.h>

#include <fibloop/sql/errors.hpp>

namespace fibloop::sql::detail {
namespace {

/// From "Duplicate entry 'VALUE' for key 'NAME'". The value may hold anything, so start at the end.
std::string key_named_in(std::string_view message) {
  if (!message.ends_with('\'')) return {};
  message.remove_suffix(1);
  const std::size_t quote = message.rfind(" '");
  return quote == std::string_view::npos ? "" : std::string(message.substr(quote + 2));
}

/// From "... CONSTRAINT `NAME` ...", where a backtick in the name is doubled.
std::string constraint_named_in(std::string_view message) {
  constexpr std::string_view opening = "CONSTRAINT `";
  const std::size_t start = message.find(opening);
  if (start == std::string_view::npos) return {};
  std::string name;
  for (std::size_t at = start + opening.size(); at < message.size(); ++at) {
    if (message.substr(at).starts_with("``")) {
      ++at;
    } else if (message[at] == '`') {
      return name;
    }
    name += message[at];
  }
  return {};  // The server has cut a long message short.
}

/// The protocol has no field for the name, so it is taken from the message.
std::string violated_constraint(const std::string& message, unsigned number) {
  switch (number) {
    case ER_DUP_ENTRY:
      return key_named_in(message);
    case ER_ROW_IS_REFERENCED_2:
    case ER_NO_REFERENCED_ROW_2:
    case ER_CONSTRAINT_FAILED:
      return constraint_named_in(message);
    default:
      return {};
  }
}

}  // namespace

bool means_connection_lost(unsigned number, const std::string& state) {
  const bool from_library = (number >= CR_MIN_ERROR && number <= CR_MAX_ERROR) ||
                            (number >= CER_MIN_ERROR && number <= CER_MAX_ERROR);
  return from_library || number == ER_CONNECTION_KILLED || state.starts_with("08");
}

void throw_refusal(const std::string& message, const std::string& state, unsigned number) {
  // With innodb_snapshot_isolation, ER_CHECKREAD refuses to update a row that another has changed.
  if (state == "40001" || number == ER_CHECKREAD)
    throw SerializationFailure(message, state, number);
  throw Error(message, state, number, violated_constraint(message, number));
}

}  // namespace fibloop::sql::detail
