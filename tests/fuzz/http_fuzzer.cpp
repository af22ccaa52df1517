// Feeds arbitrary bytes to the request parser. They must mean the same whole and in pieces.

#include <cstdlib>

#include "../common/fibloop/http/parse_in_pieces.hpp"

namespace {
using namespace fibloop;

/// The requests that are whole, written out.
std::string requests_in(std::string_view bytes, std::size_t piece_size) {
  std::string requests;
  support::parse_in_pieces(bytes, piece_size, [&](const http::Request& request) {
    if ((request.path + '/').find("/../") != std::string::npos) std::abort();
    requests += request.method + request.path + request.query("q").value_or("") + request.body;
    for (const auto [name, value] : request.headers) requests.append(name).append(value);
  });
  return requests;
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::string_view bytes(reinterpret_cast<const char*>(data), size);
  if (requests_in(bytes, size) != requests_in(bytes, 1 + size % 7)) std::abort();
  return 0;
}
