// "a=1&b=x+y%21": the encoding of a query, and of a plain form's body.
#pragma once

#include <fibloop/http/headers.hpp>

namespace fibloop::http::detail {

/// Takes the first "name=value" from the text, still encoded. Without "=", the value is empty.
Field take_pair(std::string_view& text);

/// Turns "%41" into "A", and "+" into `plus`. Any other "%" stays, as browsers send it so. Throws a
/// Refusal with 400 for a NUL.
std::string url_decode(std::string_view text, char plus);

/// In a query or a form, unlike a path, "+" is a space.
inline std::string form_decode(std::string_view text) { return url_decode(text, ' '); }

}  // namespace fibloop::http::detail
