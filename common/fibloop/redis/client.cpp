#include <fibloop/redis/client.hpp>

#include <list>

#include <fibloop/io/server_url.hpp>
#include <fibloop/loop/thread_check.hpp>
#include <fibloop/redis/detail/call_off.hpp>
#include <fibloop/work/thread_pool.hpp>

namespace fibloop::redis {
namespace {

constexpr std::uint16_t default_port = 6379;
constexpr std::size_t largest_kept_buffer = 64 << 10;

detail::Server read_url(std::string_view text, const Options& options) {
  ServerUrl url(text);
  if (url.password.empty()) url.password = options.password;
  if (url.scheme == "rediss") throw std::invalid_argument("bad URL: Redis over TLS is not offered");
  if (url.scheme != "redis" || !url.options.empty() || url.hosts.size() > 1 ||
      url.path.find_first_not_of("0123456789") != std::string::npos) {
    throw std::invalid_argument("bad URL: the form is redis://USER:PASSWORD@HOST:PORT/NUMBER");
  }
  if (!url.user.empty() && url.password.empty()) {
    throw std::invalid_argument("bad URL: a password comes after a colon, redis://:PASSWORD@HOST");
  }
  const ServerUrl::Host& host = url.hosts.front();
  return {.host = host.name.empty() ? "localhost" : host.name,
          .port = host.port == 0 ? default_port : host.port,
          .user = url.user,
          .password = url.password,
          .database = url.path,
          .options = options};
}

}  // namespace

struct Client::Connections {
  explicit Connections(detail::Server chosen) : server(std::move(chosen)) {}

  detail::ConnectionManager& for_blocking() {
    for (detail::ConnectionManager& connection : blocking) {
      if (connection.idle()) return connection;
    }
    if (blocking.size() >= server.options.max_blocking) throw QueueFull(blocking.size());
    return blocking.emplace_back(server, detail::Use::blocking);
  }

  ThreadCheck thread;
  detail::Server server;
  detail::ConnectionManager shared{server, detail::Use::shared};
  std::list<detail::ConnectionManager> blocking;
  std::string buffer;  // Kept, so that most commands need no allocation.
};

Client::Client(std::string_view url, const Options& options)
    : connections_(std::make_shared<Connections>(read_url(url, options))) {}

Promise<Reply> Client::command_with(std::span<const Word> words) const {
  connections_->thread.require("a Redis client");
  detail::Kind kind;
  detail::ConnectionManager* sent_on = nullptr;
  Promise<Reply> answer = make_promise<Reply>([&](Deferred<Reply>& reply) {
    kind = detail::kind_of(words);
    auto& connection = kind.blocks ? connections_->for_blocking() : connections_->shared;
    std::string& buffer = connections_->buffer;
    connection.send(detail::encode(words, buffer), std::move(reply));
    if (buffer.size() > largest_kept_buffer) std::string().swap(buffer);
    sent_on = &connection;
  });
  if (sent_on == nullptr || kind.takes == detail::Takes::nothing) return answer;
  const std::shared_ptr<detail::ConnectionManager> shared(connections_, &connections_->shared);
  return detail::call_off_if_cancelled({std::move(answer), kind, sent_on, shared});
}

std::string Client::address() const { return connections_->server.address(); }

}  // namespace fibloop::redis
