#include <fibloop/http/detail/client/dialer.hpp>

#include <fmt/format.h>

#include <fibloop/async/combinators.hpp>
#include <fibloop/async/coroutine.hpp>
#include <fibloop/http/detail/client/exchange.hpp>

namespace fibloop::http::detail {
namespace {

constexpr Delay no_limit = Duration::max();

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

Dialer::Dialer(const ClientOptions& options)
    : sender_{.user_agent = options.user_agent, .proxy = std::nullopt},
      authority_file_(options.authority_file),
      addresses_(options.dns) {
  Headers().add("User-Agent", options.user_agent);  // It throws for a line break.
  if (!options.proxy.empty()) sender_.proxy = proxy_url(options.proxy);
  if (const std::string& path = options.unix_socket; !path.empty()) {
    if (sender_.proxy) {
      throw std::invalid_argument("a client takes a proxy or a Unix socket, not both");
    }
    unix_socket_ = os::Address::parse(path.starts_with("unix:") ? path : "unix:" + path);
  }
}

Promise<Connection> Dialer::dial(const ClientRequest& request, const Url& url) try {
  const Url& first_hop = sender_.proxy ? *sender_.proxy : url;
  const std::string host = first_hop.bare_host();
  // The patience doubles, in case it is the network that is slow.
  for (Delay patience = std::chrono::seconds(2);; patience = 2 * patience.value) {
    const std::vector<os::Address> addresses = co_await addresses_of(first_hop);
    Connection plain = co_await dns::detail::connect_to_any(host, addresses, no_limit);
    const os::Address reached = plain->peer_address();
    addresses_.put_first(host, reached);
    if (!url.secure()) co_return plain;
    try {
      Promise<Connection> secure = make_secure(std::move(plain), request, url);
      secure = timeout(std::move(secure), addresses.size() > 1 ? patience : no_limit);
      co_return co_await secure;
    } catch (const TimedOut&) {
      addresses_.put_last(host, reached);
    }
  }
} catch (const std::system_error& error) {
  throw ClientError(error.what());
} catch (const tls::Error& error) {
  throw ClientError(error.what());
}

Promise<std::vector<os::Address>> Dialer::addresses_of(const Url& first_hop) {
  if (unix_socket_) return resolved(std::vector{*unix_socket_});
  if (const std::string zone = first_hop.zone(); !zone.empty()) {  // Numeric, so it does not block.
    try {
      const std::string host = first_hop.bare_host() + '%' + zone;
      return resolved(std::vector{os::Address::resolve(host, first_hop.port())});
    } catch (const std::runtime_error& error) {
      throw ClientError(error.what());
    }
  }
  return addresses_.find(first_hop.bare_host(), first_hop.port());
}

Promise<Connection> Dialer::make_secure(Connection plain, const ClientRequest& request,
                                        const Url& url) {
  if (!trust_) trust_ = authority_file_.empty() ? tls::Trust() : tls::Trust(authority_file_);
  if (sender_.proxy) {
    plain = co_await open_tunnel(std::move(plain), tunnel_head(request, url, sender_));
  }
  co_return co_await tls::connect(std::move(plain), url.bare_host(), *trust_, no_limit);
}

Promise<Connection> Dialer::open_tunnel(Connection to_proxy, std::string head) {
  Connection tunnel;
  const auto exchange = std::make_shared<ClientExchange>(
      std::move(to_proxy), std::make_shared<ClientRequest>(ClientRequest{.method = "CONNECT"}),
      [&tunnel](Connection kept) { tunnel = std::move(kept); });
  try {
    const Response response = co_await exchange->start(head);
    if (response.status >= 300) {
      throw ClientError(fmt::format("the proxy answered CONNECT with {}", response.status));
    }
    if (!tunnel) throw ClientError("the proxy sent stray bytes after its answer to CONNECT");
    co_return tunnel;
  } catch (const ClientExchange::Unanswered&) {
    throw ClientError("the proxy hung up with no answer to CONNECT");
  }
}

}  // namespace fibloop::http::detail
