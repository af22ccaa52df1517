// A file's media type, going by the end of its name.
#pragma once

#include <string_view>

namespace fibloop::http::detail {

/// An unknown ending gives application/octet-stream, which a browser saves and does not run.
std::string_view content_type(std::string_view name);

}  // namespace fibloop::http::detail
