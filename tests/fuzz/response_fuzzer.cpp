// Feeds arbitrary bytes to the HTTP client's parser, whole and in pieces.

#include <fibloop/http/client.hpp>
#include <fibloop/http/detail/client/response_parser.hpp>

#include "require.hpp"

namespace {
using namespace fibloop;

/// All that a client learns from a response.
struct Reading {
  std::string head;
  std::string body;
  bool refused = false;
  bool whole = false;
  bool keeps_connection = false;

  bool operator==(const Reading&) const = default;
};

Reading read_in_pieces(std::string_view input, std::size_t piece_size) {
  http::detail::ResponseParser parser("GET");
  Reading reading;
  try {
    for (std::size_t start = 0; start < input.size(); start += piece_size) {
      parser.read(input.substr(start, piece_size), reading.body);
    }
  } catch (const http::ClientError&) {
    return {.head = "", .body = reading.body, .refused = true};
  }
  reading.keeps_connection = parser.done() && parser.keeps_connection();
  parser.end_input();
  reading.whole = parser.done();

  const http::Response& head = parser.head();
  reading.head = std::to_string(head.status);
  for (const auto [name, value] : head.headers) reading.head.append(name).append(value);
  require(!reading.whole || head.length.value_or(reading.body.size()) == reading.body.size(),
          "a whole body has the length that its head gives");
  return reading;
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::string input(reinterpret_cast<const char*>(data), size);
  const Reading reading = read_in_pieces(input, size);
  require(reading == read_in_pieces(input, 1 + size % 7), "any split gives the same response");
  require(!reading.keeps_connection || !read_in_pieces(input + 'x', size).keeps_connection,
          "a connection with bytes left over is not kept");
  return 0;
}
