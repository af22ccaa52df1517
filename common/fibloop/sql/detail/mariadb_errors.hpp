// What an error of MariaDB or MySQL means.
#pragma once

#include <string>

namespace fibloop::sql::detail {

bool means_connection_lost(unsigned number, const std::string& state);

/// Throws an Error or a SerializationFailure, for a statement that the server has refused.
[[noreturn]] void throw_refusal(const std::string& message, const std::string& state,
                                unsigned number);

}  // namespace fibloop::sql::detail
