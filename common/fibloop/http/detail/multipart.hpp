// The grammar of multipart/form-data (RFC 7578), which is:
//
//   --BOUNDARY CRLF                                               for each field
//   Content-Disposition: form-data; name="a"; filename="b" CRLF
//   Content-Type: image/png CRLF                                  only for a file, like filename
//   CRLF
//   VALUE CRLF
//   --BOUNDARY--                                                  after the last
#pragma once

#include <fibloop/http/form.hpp>

namespace fibloop::http::detail {

/// Calls `add` with each field. `attributes` is what follows the ";" in the request's Content-Type.
/// Throws a Refusal with 400 for a body that is malformed or cut short.
void read_multipart(std::string_view attributes, std::string_view body,
                    Function<void(FormField&&)> add);

}  // namespace fibloop::http::detail
