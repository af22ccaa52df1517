// A bounded queue between tasks: senders wait while it is full, and receivers while it is empty.
#pragma once

#include <deque>
#include <memory>
#include <optional>

#include <fibloop/async/operation_queue.hpp>

namespace fibloop {

struct ChannelClosed : std::runtime_error {
  ChannelClosed() : std::runtime_error("cannot send to a closed channel") {}
};

/// Copies refer to the same queue, so tasks can take it by value. Senders are served in the order
/// in which they came, and so are receivers.
template <typename T>
class Channel {
 public:
  /// With a capacity of 0, a sender waits until a receiver takes its item.
  explicit Channel(std::size_t capacity) : queue_(std::make_shared<Queue>(capacity)) {}

  /// Resolves once the item is in the channel. Rejects with ChannelClosed if it is closed first.
  Operation<> send(T item) const {
    return queue().senders.template operation<void>(
        [queue = queue_.get(), item = std::move(item)]() mutable -> std::optional<Value<void>> {
          if (queue->closed) throw ChannelClosed();
          if (!queue->try_push(item)) return std::nullopt;
          return Value<void>();
        });
  }

  /// The next item, or nothing once the channel is closed and empty.
  Operation<std::optional<T>> receive() const {
    return queue().receivers.template operation<std::optional<T>>(
        [queue = queue_.get()]() -> std::optional<std::optional<T>> {
          std::optional<T> item = queue->pop();
          if (!item && !queue->closed) return std::nullopt;
          return std::make_optional(std::move(item));
        });
  }

  /// Sends the item if that needs no wait. If the channel is full or closed, it returns false and
  /// leaves the item as it is.
  [[nodiscard]] bool try_send(T&& item) const { return !queue().closed && queue_->try_push(item); }
  [[nodiscard]] bool try_send(const T& item) const { return try_send(T(item)); }

  /// The next item, or nothing if there is none now.
  std::optional<T> try_receive() const { return queue().pop(); }

  /// No more can be sent. What is in the channel can still be received. Safe to repeat.
  void close() const {
    queue().closed = true;
    queue_->senders.retry();
    queue_->receivers.retry();
  }

  bool closed() const { return queue().closed; }
  std::size_t size() const { return queue().items.size(); }

 private:
  struct Queue {
    explicit Queue(std::size_t most) : capacity(most) {}

    bool try_push(T& item) {
      if (items.size() >= capacity && !receivers.has_waiter()) return false;
      items.push_back(std::move(item));
      receivers.retry();
      return true;
    }

    std::optional<T> pop() {
      if (capacity == 0 && items.empty()) {  // Make room for a moment, for a sender that waits.
        capacity = 1;
        senders.retry();
        capacity = 0;
      }
      if (items.empty()) return std::nullopt;
      std::optional<T> item(std::in_place, std::move(items.front()));
      items.pop_front();
      senders.retry();
      return item;
    }

    std::size_t capacity;
    std::deque<T> items;
    OperationQueue senders{{"room in a channel"}};
    OperationQueue receivers{{"an item from a channel"}};
    ThreadCheck thread;
    bool closed = false;
  };

  Queue& queue() const {
    if (!queue_) throw std::logic_error("cannot use a Channel that was moved from");
    queue_->thread.require("a Channel");
    return *queue_;
  }

  std::shared_ptr<Queue> queue_;
};

}  // namespace fibloop
