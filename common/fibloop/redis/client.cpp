#include <fibloop/redis/client.hpp>

#include <list>

#include <fibloop/async/spawn.hpp>
#include <fibloop/loop/thread_check.hpp>
#include <fibloop/redis/detail/call_off.hpp>
#include <fibloop/redis/detail/subscriber.hpp>
#include <fibloop/work/thread_pool.hpp>

namespace fibloop::redis {
namespace {

constexpr std::size_t largest_kept_buffer = 64 << 10;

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

  Promise<Subscription> subscribe(const char* command, std::vector<std::string> names) {
    thread.require("a Redis client");
    if (names.empty()) {
      return rejected<Subscription>(
          std::invalid_argument("a subscription needs at least one name"));
    }
    const auto subscriptions = static_cast<std::size_t>(for_subscribers.use_count() - 1);
    if (subscriptions >= server.options.max_subscriptions) {
      return rejected<Subscription>(std::length_error(fmt::format(
          "there are max_subscriptions ({}) already: let one serve many readers", subscriptions)));
    }
    names.insert(names.begin(), command);
    const auto subscriber = std::make_shared<detail::Subscriber>(for_subscribers, std::move(names));
    return subscriber->subscribe().then([subscriber] { return Subscription(subscriber); });
  }

  ThreadCheck thread;
  detail::Server server;
  // Subscribers may outlive us, so they share a copy. Its owners are also how we count them.
  std::shared_ptr<const detail::Server> for_subscribers = std::make_shared<detail::Server>(server);
  detail::ConnectionManager shared{server, detail::Use::shared};
  std::list<detail::ConnectionManager> blocking;
  std::string buffer;  // Kept, so that most commands need no allocation.
};

Client::Client(std::string_view url, const Options& options)
    : connections_(std::make_shared<Connections>(detail::read_url(url, options))) {}

Promise<Reply> Client::command_with(std::span<const Word> words) const {
  connections_->thread.require("a Redis client");
  if (cancellation_pending()) {
    std::vector<std::string> kept;
    for (const Word& word : words) kept.emplace_back(word.text());
    return spawn([client = *this, kept = std::move(kept)] {
      return client.command_with(std::vector<Word>(kept.begin(), kept.end()));
    });
  }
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
  if (sent_on == nullptr || !kind.takes) return answer;
  const std::shared_ptr<detail::ConnectionManager> shared(connections_, &connections_->shared);
  return detail::call_off_if_cancelled({std::move(answer), kind, sent_on, shared});
}

Promise<std::int64_t> Client::publish(Word channel, Word payload) const {
  return command("PUBLISH", channel, payload).then([](const Reply& count) {
    return count.integer();
  });
}

Promise<Subscription> Client::subscribe(std::vector<std::string> channels) const {
  return connections_->subscribe("SUBSCRIBE", std::move(channels));
}

Promise<Subscription> Client::subscribe_to_pattern(std::vector<std::string> patterns) const {
  return connections_->subscribe("PSUBSCRIBE", std::move(patterns));
}

std::string Client::address() const { return connections_->server.address(); }

}  // namespace fibloop::redis
