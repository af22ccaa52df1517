#include <soak/wire.hpp>

#include <stdexcept>

#include <fmt/format.h>

namespace bench::soak {
namespace {

// The first byte of a frame that is a whole message.
constexpr char text_frame = '\x81';
constexpr char close_frame = '\x88';
constexpr char ping_frame = '\x89';
constexpr char pong_frame = '\x8a';

constexpr std::string_view normal_closure = "\x03\xe8";  // 1000

/// A client's frame, as in RFC 6455, section 5.2.
std::string frame(char kind, std::string_view payload) {
  constexpr std::string_view mask = "soak";
  constexpr int masked = 0x80;
  const std::size_t size = payload.size();
  std::string bytes{kind};
  int size_bytes = 0;
  if (size < 126) {
    bytes += char(masked | size);
  } else {
    size_bytes = size <= 0xffff ? 2 : 8;
    bytes += char(masked | (size_bytes == 2 ? 126 : 127));
  }
  while (size_bytes-- > 0) bytes += char(size >> (8 * size_bytes));
  bytes += mask;
  for (std::size_t at = 0; at < size; ++at) bytes += char(payload[at] ^ mask[at % mask.size()]);
  return bytes;
}

std::optional<std::string> take_through(std::string_view ending, std::string_view& bytes) {
  const std::size_t at = bytes.find(ending);
  if (at == std::string_view::npos) return std::nullopt;
  std::string taken(bytes.substr(0, at + ending.size()));
  bytes.remove_prefix(taken.size());
  return taken;
}

void expect_status(int status, const std::string& head) {
  if (head.starts_with(fmt::format("HTTP/1.1 {} ", status))) return;
  throw std::runtime_error(fmt::format("expected status {}, received {:.60?}", status, head));
}

std::optional<std::string> take_response(std::string_view& bytes) {
  std::string_view rest = bytes;
  const std::optional<std::string> head = take_through("\r\n\r\n", rest);
  std::optional<std::string> body = head ? take_through("\n", rest) : std::nullopt;
  if (!body) return std::nullopt;
  expect_status(body->starts_with("error: ") ? 400 : 200, *head);
  bytes = rest;
  return body;
}

std::optional<std::string> take_frame(std::string_view& bytes) {
  if (bytes.starts_with('H')) {  // The answer to the handshake: no frame starts with this byte.
    const std::optional<std::string> head = take_through("\r\n\r\n", bytes);
    if (!head) return std::nullopt;
    expect_status(101, *head);
    return websocket_handshake().reply;
  }
  if (bytes.size() < 2) return std::nullopt;
  const char kind = bytes[0];
  const std::size_t size = static_cast<unsigned char>(bytes[1]);
  const bool is_short = size < 126;  // As every right reply is.
  if (is_short && bytes.size() < 2 + size) return std::nullopt;
  const std::string payload(bytes.substr(2, size));
  bytes.remove_prefix(2 + payload.size());

  if (is_short && kind == text_frame) return payload + '\n';
  if (kind == pong_frame && payload.empty()) return websocket_ping().reply;
  if (kind == close_frame && payload == normal_closure) return websocket_close().reply;
  throw std::runtime_error(fmt::format("unexpected frame {:#x}: {:.60?}", kind & 0xff, payload));
}

}  // namespace

std::string encode_request(Protocol protocol, std::string_view text) {
  if (protocol == Protocol::websocket) return frame(text_frame, text);
  if (protocol == Protocol::line) return std::string(text) + '\n';
  // A longer URL would end the connection.
  return fmt::format("GET /fib/{} HTTP/1.1\r\nHost: soak\r\n\r\n", text.substr(0, 4000));
}

std::optional<std::string> take_reply(Protocol protocol, std::string_view& bytes) {
  if (protocol == Protocol::websocket) return take_frame(bytes);
  return protocol == Protocol::http ? take_response(bytes) : take_through("\n", bytes);
}

Exchange websocket_handshake() {
  return {
      "GET /ws HTTP/1.1\r\nHost: soak\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n"
      "Sec-WebSocket-Version: 13\r\nSec-WebSocket-Key: c29ha3NvYWtzb2Frc29haw==\r\n\r\n",
      "(101)"};
}

Exchange websocket_ping() { return {frame(ping_frame, ""), "(pong)"}; }

Exchange websocket_close() { return {frame(close_frame, normal_closure), "(close)"}; }

}  // namespace bench::soak
