// Finds a statement's placeholders, and its first word.
#pragma once

#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

namespace fibloop::sql::detail {

enum class Dialect { postgres, mysql };

/// Both protocols count parameters in 16 bits.
inline constexpr std::size_t most_parameters = 65'535;

/// Whether its first word, after any comments, is one of these, in either case.
bool begins_with(std::string_view text, Dialect dialect,
                 std::initializer_list<std::string_view> words);

/// Each `?` that is in no string, quoted name or comment, as a view of the text. For PostgreSQL
/// also each `??`, and each of its own, such as `$2`.
std::vector<std::string_view> find_placeholders(std::string_view text, Dialect dialect);

/// For PostgreSQL: turns each `?` into $1, $2 and so on, and `??` into a real question mark, as in
/// the JSON operators. Throws as `require_parameter_count` does.
std::string number_placeholders(std::string_view text, std::size_t parameters);

/// Throws std::invalid_argument if the two differ.
void require_parameter_count(std::size_t placeholders, std::size_t parameters);

}  // namespace fibloop::sql::detail
