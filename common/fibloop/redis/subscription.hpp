// The receiving end of publish and subscribe. `Client::subscribe` makes one.
#pragma once

#include <memory>
#include <string>

#include <fibloop/async/operation.hpp>
#include <fibloop/redis/reply.hpp>

namespace fibloop::redis {

namespace detail {
class Subscriber;
}

struct Message {
  std::string channel{};
  std::string payload{};  ///< Any bytes.
  std::string pattern{};  ///< The one that matched, in a subscription to patterns.
};

/// A subscription lost its connection, and Redis keeps nothing for those who are away.
struct MessagesMissed : Error {
  using Error::Error;
};

/// Copies share one queue of messages. When the last copy goes, the subscription ends, and those
/// who wait in `receive` are cancelled. It may outlive its client, and belongs to the same thread.
class Subscription {
 public:
  explicit Subscription(std::shared_ptr<detail::Subscriber> subscriber)
      : subscriber_(std::move(subscriber)) {}

  /// The next message. If it is cancelled, it has taken nothing.
  ///
  /// Where messages may be missing, it subscribes again and then rejects with MessagesMissed. Call
  /// it again to carry on. While the server is away that repeats, at most twice a second, and the
  /// last time is when the subscription is active again.
  Operation<Message> receive() const;

 private:
  std::shared_ptr<detail::Subscriber> subscriber_;
};

}  // namespace fibloop::redis
