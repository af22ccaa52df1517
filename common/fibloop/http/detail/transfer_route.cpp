#include <fibloop/http/detail/transfer_route.hpp>

#include <cstring>

#include <fmt/format.h>

namespace fibloop::http::detail {
namespace {

Url proxy_url(const std::string& text) try {
  Url url(text.find("://") == std::string::npos ? "http://" + text : text);
  // A password with a bare "/", "?" or "#" ends the host early, and would be taken for one.
  const std::string& shown = url.text();
  const bool ends_with_host = shown.find('/', shown.find("//") + 2) == shown.size() - 1;
  if (url.secure() || !ends_with_host) throw ClientError("it is https, or has a path");
  return url;
} catch (const ClientError& error) {
  throw std::invalid_argument(
      fmt::format("the proxy must be like http://user:password@host:port ({})", error.what()));
}

}  // namespace

Route::Route(const ClientOptions& options) {
  if (!options.proxy.empty()) {
    proxy = proxy_url(options.proxy);
    proxy_text = proxy->text_with_credentials();
    proxy_port = proxy->port();
  }
  if (options.unix_socket.empty()) return;
  if (proxy) throw std::invalid_argument("a client takes a proxy or a Unix socket, not both");
  const std::string& path = options.unix_socket;
  const std::string address = path.starts_with("unix:") ? path : "unix:" + path;
  unix_socket = os::Address::parse(address).to_string().substr(std::strlen("unix:"));
}

const Url* Route::needs_look_up(const Url& target) const {
  const Url& first_hop = proxy ? *proxy : target;
  return !unix_socket.empty() || first_hop.numeric() ? nullptr : &first_hop;
}

}  // namespace fibloop::http::detail
