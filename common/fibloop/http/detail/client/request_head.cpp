#include <fibloop/http/detail/client/request_head.hpp>

#include <openssl/evp.h>

#include <fmt/format.h>

#include <fibloop/http/detail/body_writer.hpp>
#include <fibloop/http/detail/characters.hpp>

namespace fibloop::http::detail {
namespace {

constexpr std::string_view proxy_authorization = "Proxy-Authorization";

/// Empty if the URL has no user and no password.
std::string basic_authorization(const Url& url) {
  const std::string& plain = url.credentials();
  if (plain.empty()) return "";
  std::string base64(4 * ((plain.size() + 2) / 3), '\0');
  ::EVP_EncodeBlock(reinterpret_cast<unsigned char*>(base64.data()),
                    reinterpret_cast<const unsigned char*>(plain.data()),
                    static_cast<int>(plain.size()));
  return "Basic " + base64;
}

void add_field(std::string& head, std::string_view name, std::string_view value) {
  head.append(name).append(": ").append(value).append("\r\n");
}

}  // namespace

void check_request(const ClientRequest& request) {
  if (!token_alphabet.spells(request.method)) {
    throw ClientError(fmt::format("{:?} cannot be a method", request.method));
  }
  if (!request.length) return;
  if (*request.length > std::numeric_limits<std::int64_t>::max()) {
    throw ClientError(fmt::format("{} cannot be the length of a body", *request.length));
  }
  if (!request.read && request.body.size() != request.length) {
    throw ClientError(wrong_length(request.body.size(), *request.length));
  }
}

bool has_body(const ClientRequest& request) {
  const std::string& method = request.method;
  const bool even_if_empty = method == "POST" || method == "PUT" || method == "PATCH";
  return even_if_empty || (method != "HEAD" && (request.read || !request.body.empty()));
}

std::optional<std::uint64_t> body_length(const ClientRequest& request) {
  return request.read ? request.length : request.body.size();
}

// A range of compressed bytes could not be decoded, HEAD should give the plain length, and a caller
// who names the encodings wants the bytes as they come.
bool asks_for_gzip(const ClientRequest& request) {
  return request.method != "HEAD" && !request.headers.get("Range") &&
         !request.headers.get("Accept-Encoding");
}

std::string request_head(const ClientRequest& request, const Url& url, const Sender& sender) {
  const bool proxy_reads_it = sender.proxy && !url.secure();
  const bool in_tunnel = sender.proxy && url.secure();
  std::string head = fmt::format("{} {}{} HTTP/1.1\r\n", request.method,
                                 proxy_reads_it ? "http://" + url.authority() : "", url.target());

  const auto add_default = [&](std::string_view name, std::string_view value) {
    if (!value.empty() && !request.headers.get(name)) add_field(head, name, value);
  };
  add_default("Host", url.authority());
  add_default("Authorization", basic_authorization(url));
  if (proxy_reads_it) add_default(proxy_authorization, basic_authorization(*sender.proxy));
  add_default("User-Agent", sender.user_agent);
  add_default("Accept", "*/*");
  if (asks_for_gzip(request)) add_field(head, "Accept-Encoding", "gzip");

  for (const auto [name, value] : request.headers) {
    if (is_framing(name) || same_ignoring_case(name, "Expect")) continue;
    if (in_tunnel && same_ignoring_case(name, proxy_authorization)) continue;
    add_field(head, name, value);
  }
  if (const std::optional<std::uint64_t> length = body_length(request); has_body(request)) {
    length ? add_field(head, "Content-Length", std::to_string(*length))
           : add_field(head, "Transfer-Encoding", "chunked");
  }
  return head.append("\r\n");
}

std::string tunnel_head(const ClientRequest& request, const Url& url, const Sender& sender) {
  std::string head =
      fmt::format("CONNECT {0}:{1} HTTP/1.1\r\nHost: {0}:{1}\r\n", url.host(), url.port());
  const std::string ours = basic_authorization(*sender.proxy);
  const std::string_view authorization = request.headers.get(proxy_authorization).value_or(ours);
  if (!authorization.empty()) add_field(head, proxy_authorization, authorization);
  if (!sender.user_agent.empty()) add_field(head, "User-Agent", sender.user_agent);
  return head.append("\r\n");
}

}  // namespace fibloop::http::detail
