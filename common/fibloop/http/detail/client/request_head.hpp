// The heads that a client writes.
#pragma once

#include <fibloop/http/client.hpp>
#include <fibloop/http/detail/client/url.hpp>

namespace fibloop::http::detail {

/// Throws ClientError for a method or a length that cannot be sent.
void check_request(const ClientRequest& request);

bool has_body(const ClientRequest& request);
/// Nothing for a body that goes in chunks.
std::optional<std::uint64_t> body_length(const ClientRequest& request);
bool asks_for_gzip(const ClientRequest& request);

/// What the client adds to every request.
struct Sender {
  std::string user_agent;
  std::optional<Url> proxy;
};

std::string request_head(const ClientRequest& request, const Url& url, const Sender& sender);
/// Asks the proxy for a tunnel, in which to send that request.
std::string tunnel_head(const ClientRequest& request, const Url& url, const Sender& sender);

}  // namespace fibloop::http::detail
