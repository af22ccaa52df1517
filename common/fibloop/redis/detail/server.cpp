#include <fibloop/redis/detail/server.hpp>

#include <fibloop/url/server_url.hpp>

namespace fibloop::redis::detail {
namespace {

using namespace std::string_view_literals;

constexpr std::uint16_t default_port = 6379;
// Redis clients have never agreed on one.
constexpr std::array unix_schemes{"unix"sv, "redis+unix"sv, "redis+socket"sv, "redis-socket"sv};

[[noreturn]] void refuse(const std::string& cause) {
  throw std::invalid_argument("bad URL: " + cause);
}

bool is_number(std::string_view text) {
  return text.find_first_not_of("0123456789") == std::string_view::npos;
}

/// Turns "/PATH" and "unix:/PATH" into "unix:///PATH".
std::string in_full(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(" \t\r\n"), text.size()));
  const std::string_view path = text.substr(text.starts_with("unix:") ? "unix:"sv.size() : 0);
  const bool is_path = path.starts_with('/') && !path.starts_with("//");
  return is_path ? "unix://" + std::string(path) : std::string(text);
}

/// Removes a setting from the URL's query, under any of its names, and puts it in `value`.
void take_option(ServerUrl& url, std::initializer_list<const char*> names, std::string& value) {
  for (const char* const name : names) {
    const auto option = url.options.extract(name);
    if (option.empty()) continue;
    if (!value.empty() && value != option.mapped()) {
      refuse(fmt::format("{}= contradicts another part of it", name));
    }
    value = option.mapped();
  }
}

void read_place(const ServerUrl& url, Server& server) {
  const bool no_host = url.hosts.front() == ServerUrl::Host{};
  if (std::ranges::count(unix_schemes, url.scheme) > 0 ||
      (url.scheme == "redis" && no_host && !is_number(url.path))) {
    if (!no_host || url.hosts.size() > 1 || url.path.empty()) {
      refuse("a socket's path starts at the root, as in unix:///run/redis.sock");
    }
    server.socket = os::Address::parse("unix:/" + url.path);
    return;
  }
  if ((url.scheme != "redis" && url.scheme != "rediss") || url.hosts.size() > 1) {
    refuse(
        "the form is redis://USER:PASSWORD@HOST:PORT/NUMBER, rediss:// for TLS, or unix:///PATH");
  }
  const ServerUrl::Host& host = url.hosts.front();
  server.host = host.name.empty() ? "localhost" : host.name;
  server.port = host.port == 0 ? default_port : host.port;
  server.database = url.path;
}

void read_login(ServerUrl& url, Server& server) {
  take_option(url, {"username", "user"}, url.user);
  take_option(url, {"password", "pass"}, url.password);
  server.user = url.user;
  server.password = url.password.empty() ? server.options.password : url.password;
  if (!server.user.empty() && server.password.empty()) {
    refuse("a password comes after a colon, redis://:PASSWORD@HOST");
  }
}

void read_trust(ServerUrl& url, Server& server) {
  std::string file;
  std::string checking;
  take_option(url, {"cacert", "ssl_ca_certs"}, file);
  take_option(url, {"ssl_cert_reqs"}, checking);
  if (file.empty()) file = server.options.authority_file;
  if (!checking.empty() && checking != "required" && checking != "CERT_REQUIRED") {
    refuse("the certificate is always verified; name a private authority with cacert=FILE");
  }
  if (url.scheme == "rediss") {
    server.trust = file.empty() ? tls::Trust() : tls::Trust(file);
  } else if (!file.empty() || !checking.empty()) {
    refuse("there are settings for TLS, but only rediss:// uses it");  // It looks safe, and is not.
  }
}

}  // namespace

std::string Server::address() const {
  if (socket) return socket->to_string();
  const bool ipv6 = host.find(':') != std::string::npos;
  return (ipv6 ? '[' + host + ']' : host) + ':' + std::to_string(port);
}

Server read_url(std::string_view text, const Options& options) {
  ServerUrl url(in_full(text));
  Server server{.options = options};
  read_place(url, server);
  read_login(url, server);
  read_trust(url, server);
  take_option(url, {"db", "database", "virtual_host"}, server.database);
  if (!is_number(server.database)) refuse("the database must be a number");
  if (!url.options.empty()) refuse("after ? it takes only db, username, password and cacert");
  return server;
}

}  // namespace fibloop::redis::detail
