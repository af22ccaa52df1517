// PostgreSQL numbers its placeholders, and MySQL does not.
#pragma once

#include <string>
#include <string_view>

namespace fibloop::sql::detail {

/// Turns each `?` into $1, $2 and so on, except in strings, quoted names and comments.
/// `??` stands for a real question mark, as in the JSON operators.
std::string number_placeholders(std::string_view text);

}  // namespace fibloop::sql::detail
