#include <fibloop/redis/subscription.hpp>

#include <fibloop/redis/detail/subscriber.hpp>

namespace fibloop::redis {

Operation<Message> Subscription::receive() const {
  if (!subscriber_) throw std::logic_error("cannot use a Subscription that was moved from");
  return subscriber_->receive();
}

}  // namespace fibloop::redis
