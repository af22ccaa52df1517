// Feeds arbitrary bytes to the request parser, and its requests to a router, the form parser and
// a static file's conditions. The bytes must mean the same whole and in pieces.

#include <fibloop/http/detail/preconditions.hpp>
#include <fibloop/http/form.hpp>
#include <fibloop/http/router.hpp>

#include "../common/fibloop/http/parse_in_pieces.hpp"
#include "require.hpp"

namespace {
using namespace fibloop;

void route(const http::Request& request) {
  static const http::Router routes = [] {
    http::Router table;
    for (const char* pattern : {"/{a}", "/{a}/{b}", "/{a}/{b}/{rest...}"}) {
      table.get(pattern, [](const http::Request& matched) {
        std::string path;
        for (const http::Parameter& parameter : matched.parameters) path += '/' + parameter.value;
        require(path == matched.path, "the parameters add up to the path");
        return http::Response();
      });
    }
    return table;
  }();
  http::Request copy{.method = request.method, .target = request.target, .path = request.path};
  routes(copy);
}

void ask_for_a_file(const http::Request& request) try {
  constexpr std::uint64_t size = 1000;
  const struct stat status{};
  const http::detail::Validators file(status);
  http::detail::check_preconditions(request.headers, file);
  const auto range = http::detail::wanted_range(request.headers, file, size);
  require(!range || (range->offset < size && range->size <= size - range->offset),
          "a range lies inside the file");
} catch (const http::Refusal& refusal) {
  require(refusal.status == 412 || refusal.status == 416,
          "only the version or the range is refused");
}

/// A form that is accepted keeps FormField's promises, and survives being encoded again.
void read_form(const http::Request& request) try {
  const http::Form form(request, /*max_fields=*/20);
  for (const http::FormField& field : form) {
    if (field.filename) {
      require(field.filename->find_first_of("/\\") == std::string::npos,
              "a file's name has no folder");
      require(field.filename != "" && field.filename != "." && field.filename != "..",
              "a file's name is a name");
    } else {
      require((field.name + field.value).find('\0') == std::string::npos, "text has no NUL");
      const http::Request again{.target = "/?" + http::percent_encode(field.name) + '=' +
                                          http::percent_encode(field.value)};
      require(again.query(field.name) == field.value, "a field survives encoding");
    }
  }
} catch (const http::Refusal& refusal) {
  require(refusal.status == 400 || refusal.status == 413 || refusal.status == 415,
          "a bad form is the client's fault");
}

/// The requests that are whole, written out.
std::string requests_in(std::string_view bytes, std::size_t piece_size) {
  std::string requests;
  support::parse_in_pieces(bytes, piece_size, [&](const http::Request& request) {
    require((request.path + '/').find("/../") == std::string::npos, "a path stays below /");
    route(request);
    read_form(request);
    ask_for_a_file(request);
    requests += request.method + request.path + request.query("q").value_or("") + request.body;
    for (const auto [name, value] : request.headers) requests.append(name).append(value);
  });
  return requests;
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::string_view bytes(reinterpret_cast<const char*>(data), size);
  require(requests_in(bytes, size) == requests_in(bytes, 1 + size % 7),
          "pieces mean the same as the whole");
  return 0;
}
