#include <fibloop/redis/client.hpp>

#include <list>

#include <fibloop/redis/channel.hpp>
#include <fibloop/redis/pop.hpp>
#include <fibloop/work/thread_pool.hpp>

namespace fibloop::redis {
namespace {

constexpr std::uint16_t default_port = 6379;
constexpr std::size_t largest_kept_buffer = 64 << 10;

ServerUrl read_url(std::string_view text, const std::string& password) {
  ServerUrl url(text);
  if (url.password.empty()) url.password = password;
  if (url.scheme == "rediss") throw std::invalid_argument("bad URL: Redis over TLS is not offered");
  if (url.scheme != "redis" || !url.options.empty() ||
      url.path.find_first_not_of("0123456789") != std::string::npos) {
    throw std::invalid_argument("bad URL: the form is redis://USER:PASSWORD@HOST:PORT/NUMBER");
  }
  if (!url.user.empty() && url.password.empty()) {
    throw std::invalid_argument("bad URL: a password comes after a colon, redis://:PASSWORD@HOST");
  }
  if (url.host.empty()) url.host = "localhost";
  if (url.port == 0) url.port = default_port;
  return url;
}

}  // namespace

struct Client::Channels {
  Channels(ServerUrl url, const Options& options) : server{std::move(url), options} {}

  detail::Channel& free_channel() {
    for (detail::Channel& channel : blocking) {
      if (channel.idle()) return channel;
    }
    if (blocking.size() >= server.options.max_blocking) throw QueueFull(blocking.size());
    return blocking.emplace_back(server, detail::Use::blocking);
  }

  detail::Server server;
  detail::Channel shared{server, detail::Use::shared};
  std::list<detail::Channel> blocking;
  std::string buffer;  // Kept, so that most commands need no allocation.
};

Client::Client(std::string_view url, const Options& options)
    : channels_(std::make_shared<Channels>(read_url(url, options.password), options)) {}

Promise<Reply> Client::command_with(std::span<const Word> words) const {
  using detail::Kind;
  Kind kind = Kind::ordinary;
  detail::Channel* popping = nullptr;
  Promise<Reply> answer = make_promise<Reply>([&](Deferred<Reply>& reply) {
    kind = detail::kind_of(words);
    auto& channel = kind == Kind::ordinary ? channels_->shared : channels_->free_channel();
    std::string& buffer = channels_->buffer;
    channel.send(detail::encode(words, buffer), std::move(reply));
    if (buffer.size() > largest_kept_buffer) std::string().swap(buffer);
    if (kind > Kind::blocking) popping = &channel;
  });
  if (popping == nullptr) return answer;
  const std::shared_ptr<detail::Channel> shared(channels_, &channels_->shared);
  return detail::lossless_pop(std::move(answer), kind, popping, shared);
}

std::string Client::address() const { return channels_->server.address(); }

}  // namespace fibloop::redis
