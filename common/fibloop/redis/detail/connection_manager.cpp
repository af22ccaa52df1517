#include <fibloop/redis/detail/connection_manager.hpp>

#include <fibloop/async/coroutine.hpp>
#include <fibloop/dns/dns.hpp>
#include <fibloop/io/detail/patient_timeout.hpp>
#include <fibloop/work/thread_pool.hpp>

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

Promise<std::unique_ptr<Wire>> open_wire(Server server, Use use) {
  Connection connection = co_await dns::connect(server.host, server.port);
  auto wire = std::make_unique<Wire>(std::move(connection), server.options, use);
  try {
    co_await greet(*wire, server);
  } catch (const ConnectionLost&) {
    throw;
  } catch (const Error& error) {
    if (is_turned_away(error.what())) throw;
    if (!server.password.empty()) throw login_failure(error.what());
    // Only PING was refused. The user's commands will get their own answers.
  }
  if (!server.database.empty()) co_await ask(*wire, "SELECT", server.database);
  co_return wire;
}

}  // namespace

std::string Server::address() const {
  const bool ipv6 = host.find(':') != std::string::npos;
  return (ipv6 ? '[' + host + ']' : host) + ':' + std::to_string(port);
}

ConnectionManager::~ConnectionManager() {
  for (Unsent& command : backlog_) command.reply.reject(ConnectFailed("the client was destroyed"));
  opening_.cancel();
}

void ConnectionManager::send(std::string_view bytes, Deferred<Reply>&& reply) {
  if (wire_ && !wire_->usable()) wire_.reset();
  const Options& options = server_.options;
  if ((wire_ ? wire_->waiting() : backlog_.size()) >= options.max_waiting) {
    throw QueueFull(options.max_waiting);
  }
  if ((wire_ ? wire_->queued() : backlog_bytes_) + bytes.size() > options.max_unsent_bytes) {
    throw std::length_error(fmt::format("more than max_unsent_bytes ({}) would wait to be sent",
                                        options.max_unsent_bytes));
  }

  if (use_ == Use::blocking) reply.on_cancel([this] { drop_blocking_command(); });
  if (wire_) return wire_->send(bytes, std::move(reply));
  if (!attempt_) open();
  backlog_bytes_ += bytes.size();
  backlog_.push_back({std::string(bytes), std::move(reply)});
}

void ConnectionManager::open() {
  attempt_ = std::make_shared<ConnectionManager*>(this);
  opening_ = patient_timeout(open_wire(server_, use_), server_.options.connect_limit)
                 .on_settled([attempt = std::weak_ptr(attempt_)](auto wire) {
                   if (const auto self = attempt.lock()) (*self)->opened(std::move(wire));
                 });
}

void ConnectionManager::opened(Outcome<std::unique_ptr<Wire>> wire) {
  attempt_.reset();
  backlog_bytes_ = 0;
  if (wire.ok()) wire_ = wire.take();
  if (wire_ && use_ == Use::blocking) {
    wire_->id = ask(*wire_, "CLIENT", "ID");
    // A refusal matters only if a command has to be called off.
    wire_->id.on_settled([](const Outcome<Reply>& /*outcome*/) {}).detach();
  }
  for (Unsent& command : std::exchange(backlog_, {})) {
    if (!wire_) {
      command.reply.reject(ConnectFailed(fmt::format("cannot connect to Redis at {}: {}",
                                                     server_.address(), message_of(wire.error))));
    } else if (command.reply.pending()) {
      wire_->send(command.bytes, std::move(command.reply));
    }
  }
}

/// A connection that is still opening goes on, and serves the next command. Otherwise a caller
/// whose deadline is shorter than the login would never get one.
void ConnectionManager::drop_blocking_command() {
  backlog_.clear();
  backlog_bytes_ = 0;
  wire_.reset();
}

}  // namespace fibloop::redis::detail
