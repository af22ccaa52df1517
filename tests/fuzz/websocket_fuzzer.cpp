// Feeds arbitrary bytes to the WebSocket handshake, and whatever follows a request to the decoder.

#include <array>
#include <cstdlib>

#include <fibloop/http/detail/parser.hpp>
#include <fibloop/util/text.hpp>
#include <fibloop/websocket/detail/handshake.hpp>

#include "../common/fibloop/websocket/decode_in_pieces.hpp"

namespace {
using namespace fibloop;
using websocket::detail::Frame;
using websocket::detail::Opcode;

void check_handshake(std::string_view& input) {
  http::Request request;
  try {
    if (!http::detail::RequestParser(1024).read_head(input, request)) return;
  } catch (const http::Refusal&) {
    return;
  }
  const std::array<std::string, 1> allowed{"http://friend"};
  const http::Response response = websocket::detail::answer_handshake(request, allowed);
  if (response.status != 101) return;
  const std::string origin(request.headers.get("Origin").value_or(allowed[0]));
  const std::string host = origin.substr(origin.find("://") + 3);
  if (!http::same_ignoring_case(origin, allowed[0]) &&
      !http::same_ignoring_case(host, request.headers.get("Host").value_or(""))) {
    std::abort();
  }
  if (response.headers.get("Sec-WebSocket-Accept").value_or("").size() != 28) std::abort();
}

std::vector<Frame> frames_in(std::string_view bytes, std::size_t piece_size) {
  constexpr std::size_t max_message = 200;
  std::vector<Frame> frames = support::decode_in_pieces(bytes, piece_size, max_message);
  for (const Frame& frame : frames) {
    if (frame.payload.size() > max_message) std::abort();
    if (frame.opcode == Opcode::text && !is_utf8(frame.payload)) std::abort();
  }
  return frames;
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  std::string_view input(reinterpret_cast<const char*>(data), size);
  check_handshake(input);
  if (frames_in(input, size) != frames_in(input, 1 + size % 7)) std::abort();
  return 0;
}
