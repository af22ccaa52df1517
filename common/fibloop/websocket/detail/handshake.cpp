#include <fibloop/websocket/detail/handshake.hpp>

#include <openssl/evp.h>
#include <openssl/sha.h>

#include <algorithm>
#include <array>

#include <fibloop/tls/detail/error_queue.hpp>

namespace fibloop::websocket::detail {
namespace {

/// Sixteen bytes in base64.
bool is_key(std::string_view text) {
  constexpr std::string_view alphabet =
      "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  return text.size() == 24 && text.find_first_not_of(alphabet) == 22 && text.ends_with("==");
}

/// Shows the client that the server knows this protocol (RFC 6455, 4.2.2).
std::string proof_for(std::string_view key) {
  const std::string text = std::string(key) + "258EAFA5-E914-47DA-95CA-C5AB0DC85B11";
  const tls::detail::CleanErrorQueue clean;
  std::array<unsigned char, SHA_DIGEST_LENGTH> digest{};
  if (::EVP_Digest(text.data(), text.size(), digest.data(), nullptr, ::EVP_sha1(), nullptr) != 1) {
    throw std::runtime_error("OpenSSL cannot compute SHA-1");
  }
  std::array<unsigned char, 2 * digest.size()> encoded{};
  const int size = ::EVP_EncodeBlock(encoded.data(), digest.data(), digest.size());
  return {encoded.begin(), encoded.begin() + size};
}

// A browser lets any page open a WebSocket to any server, with that server's cookies. It only says
// which page asked. Other clients send no Origin, and have no one else's cookies.
bool origin_is_welcome(const http::Headers& headers, std::span<const std::string> allowed) {
  const std::optional<std::string_view> origin = headers.get("Origin");
  if (!origin) return true;
  const auto is_origin = [&](const std::string& text) {
    return text == "*" || http::same_ignoring_case(text, *origin);
  };
  const std::string host(headers.get("Host").value_or(""));
  return is_origin("http://" + host) || is_origin("https://" + host) ||
         std::ranges::any_of(allowed, is_origin);
}

}  // namespace

http::Response answer_handshake(const http::Request& request,
                                std::span<const std::string> allowed_origins) {
  const http::Headers& headers = request.headers;
  if (!headers.lists("Upgrade", "websocket") || !headers.lists("Connection", "upgrade") ||
      headers.get("Sec-WebSocket-Version") != "13") {
    return {.status = 426,
            .headers = {{"Upgrade", "websocket"}, {"Sec-WebSocket-Version", "13"}},
            .body = "this address takes a WebSocket, version 13\n"};
  }
  const std::string_view key = headers.get("Sec-WebSocket-Key").value_or("");
  if (request.method != "GET" || !is_key(key)) {
    return {.status = 400, .body = "a WebSocket opens with GET and a valid Sec-WebSocket-Key\n"};
  }
  if (!origin_is_welcome(headers, allowed_origins)) {
    return {.status = 403, .body = "pages of that origin may not open this WebSocket\n"};
  }
  return {.status = 101,
          .headers = {{"Upgrade", "websocket"}, {"Sec-WebSocket-Accept", proof_for(key)}}};
}

}  // namespace fibloop::websocket::detail
