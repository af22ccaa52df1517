#include <fibloop/redis/detail/login.hpp>

#include <fibloop/async/combinators.hpp>
#include <fibloop/async/coroutine.hpp>
#include <fibloop/dns/dns.hpp>
#include <fibloop/io/connect.hpp>

namespace fibloop::redis::detail {
namespace {

/// Whether the message is one that a server sends just before it closes a new connection.
bool is_turned_away(std::string_view message) {
  return message.starts_with("ERR max number of clients") || message.starts_with("DENIED");
}

/// Only the code of the server's message is passed on: a server that has no AUTH quotes the
/// password.
Error login_failure(const std::string& message) {
  if (message.starts_with("ERR AUTH <password> called without")) {
    return Error("the server has no password, but one was given");
  }
  return Error("the login was refused (" + message.substr(0, message.find(' ')) + ")");
}

/// A server that is full says so to whatever comes first. So even with no password to give, we
/// greet it, and the user's command is known not to have run.
Promise<Reply> greet(Wire& wire, const Server& server) {
  if (server.password.empty()) return ask(wire, "PING");
  if (server.user.empty()) return ask(wire, "AUTH", server.password);
  return ask(wire, "AUTH", server.user, server.password);
}

/// With TLS, there is no connection to write a password to until the certificate has been verified.
Promise<Connection> connect_to(const Server& server) {
  if (server.socket) return connect(*server.socket);
  Promise<Connection> plain = dns::connect(server.host, server.port);
  if (!server.trust) return plain;
  const Duration limit =
      std::max<Duration>(server.options.connect_limit.value, tls::handshake_limit);
  return plain.then([host = server.host, trust = *server.trust, limit](Connection connection) {
    return tls::connect(std::move(connection), host, trust, limit);
  });
}

Promise<std::unique_ptr<Wire>> log_in(Server server, Use use) {
  Connection connection = co_await connect_to(server);
  auto wire = std::make_unique<Wire>(std::move(connection), server.options, use);
  try {
    co_await greet(*wire, server);
  } catch (const ConnectionLost& error) {
    if (server.socket) throw;
    // Either way the server just hangs up, so name the likely cause.
    throw Error(fmt::format("{}; {}", error.what(),
                            server.trust
                                ? "if it demands a client certificate, set tls-auth-clients no"
                                : "if that port demands TLS, write rediss://"));
  } catch (const Error& error) {
    if (is_turned_away(error.what())) throw;
    if (!server.password.empty()) throw login_failure(error.what());
    // Only PING was refused. The user's commands will get their own answers.
  }
  if (!server.database.empty()) co_await ask(*wire, "SELECT", server.database);
  co_return wire;
}

}  // namespace

Promise<std::unique_ptr<Wire>> open_wire(const Server& server, Use use) {
  const auto explain = [address = server.address(),
                        with_tls = server.trust.has_value()](const std::exception& error) {
    // A Redis without TLS takes the handshake for the start of a command, and waits for the rest.
    const bool silent = with_tls && dynamic_cast<const TimedOut*>(&error) != nullptr;
    return rejected<std::unique_ptr<Wire>>(
        ConnectFailed(fmt::format("cannot connect to Redis at {}: {}{}", address, error.what(),
                                  silent ? "; does that port offer TLS?" : "")));
  };
  return patient_timeout(log_in(server, use), server.options.connect_limit).catch_error(explain);
}

}  // namespace fibloop::redis::detail
