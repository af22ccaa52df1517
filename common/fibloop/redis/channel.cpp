#include <fibloop/redis/channel.hpp>

#include <fibloop/async/combinators.hpp>
#include <fibloop/async/coroutine.hpp>
#include <fibloop/dns/dns.hpp>
#include <fibloop/work/thread_pool.hpp>

namespace fibloop::redis::detail {
namespace {

Promise<Reply> log_in(Wire& wire, const ServerUrl& url) {
  const Promise<Reply> reply = url.user.empty() ? ask(wire, "AUTH", url.password)
                                                : ask(wire, "AUTH", url.user, url.password);
  // Only the error's code is passed on: a server that does not know AUTH quotes the password.
  return reply.catch_error<Error>([](const Error& error) -> Reply {
    if (dynamic_cast<const ConnectionLost*>(&error) != nullptr) throw error;
    const std::string message = error.what();
    throw Error("the login was refused (" + message.substr(0, message.find(' ')) + ")");
  });
}

Promise<std::unique_ptr<Wire>> open_wire(Server server, Use use) {
  Connection connection = co_await dns::connect(server.url.host, server.url.port);
  auto wire = std::make_unique<Wire>(std::move(connection), server.options, use);
  if (!server.url.password.empty()) co_await log_in(*wire, server.url);
  if (!server.url.path.empty()) co_await ask(*wire, "SELECT", server.url.path);
  co_return wire;
}

}  // namespace

std::string Server::address() const {
  const bool ipv6 = url.host.find(':') != std::string::npos;
  return (ipv6 ? '[' + url.host + ']' : url.host) + ':' + std::to_string(url.port);
}

Channel::~Channel() {
  for (Unsent& command : backlog_) command.reply.reject(ConnectFailed("the client was destroyed"));
  hang_up();
}

void Channel::send(std::string_view bytes, Deferred<Reply>&& reply) {
  if (wire_ && !wire_->usable()) wire_.reset();
  const Options& options = server_.options;
  if ((wire_ ? wire_->waiting() : backlog_.size()) >= options.max_waiting) {
    throw QueueFull(options.max_waiting);
  }
  if ((wire_ ? wire_->queued() : backlog_bytes_) + bytes.size() > options.max_unsent_bytes) {
    throw std::length_error(fmt::format("more than max_unsent_bytes ({}) would wait to be sent",
                                        options.max_unsent_bytes));
  }

  if (use_ == Use::blocking) reply.on_cancel([this] { hang_up(); });
  if (wire_) return wire_->send(bytes, std::move(reply));
  if (!attempt_) open();
  backlog_bytes_ += bytes.size();
  backlog_.push_back({std::string(bytes), std::move(reply)});
}

void Channel::open() {
  attempt_ = std::make_shared<Channel*>(this);
  opening_ = timeout(open_wire(server_, use_), server_.options.connect_limit)
                 .on_settled([attempt = std::weak_ptr(attempt_)](auto wire) {
                   if (const auto self = attempt.lock()) (*self)->opened(std::move(wire));
                 });
}

void Channel::opened(Outcome<std::unique_ptr<Wire>> wire) {
  attempt_.reset();
  backlog_bytes_ = 0;
  if (wire.ok()) wire_ = wire.take();
  if (wire_ && use_ == Use::blocking) {
    wire_->id = ask(*wire_, "CLIENT", "ID");
    wire_->id.on_settled([](const auto&) {});  // A refusal matters only if a pop is cancelled.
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

void Channel::hang_up() {
  attempt_.reset();
  opening_.cancel();
  backlog_.clear();
  backlog_bytes_ = 0;
  wire_.reset();
}

}  // namespace fibloop::redis::detail
