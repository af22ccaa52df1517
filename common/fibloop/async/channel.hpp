// A bounded queue between tasks: senders wait while it is full, and receivers while it is empty.
#pragma once

#include <deque>
#include <memory>
#include <optional>

#include <boost/smart_ptr/intrusive_ref_counter.hpp>

#include <fibloop/async/detail/task.hpp>
#include <fibloop/async/wait_queue.hpp>

namespace fibloop {

struct ChannelClosed : std::runtime_error {
  ChannelClosed() : std::runtime_error("cannot send to a closed channel") {}
};

/// Copies refer to the same queue, so tasks can take it by value. Senders are served in the order
/// in which they came, and so are receivers. A cancelled `send` has sent nothing, and a cancelled
/// `receive` has taken nothing.
template <typename T>
class Channel {
 public:
  /// With a capacity of 0, a sender waits until a receiver takes its item.
  explicit Channel(std::size_t capacity) : queue_(std::make_shared<Queue>(capacity)) {
    queue_->way_back->queue = queue_;
  }

  /// Resolves once the item is in the channel. Rejects with ChannelClosed if it is closed first.
  Promise<> send(T item) const {
    if (queue().closed) return rejected(ChannelClosed());
    // A task that is being cancelled gets in line, so that its wait can take the item back.
    const detail::Task* const task = detail::Task::current();
    if (task != nullptr && task->state().cancel_requested()) {
      resolved().then([queue = queue_] { queue->serve_receivers(); }).detach();
      return queue_->senders.wait(std::move(item));
    }
    if (!queue_->has_room() || !queue_->senders.empty())
      return queue_->senders.wait(std::move(item));
    queue_->items.push_back(std::move(item));
    if (!queue_->receivers.empty()) queue_->serve_receivers();
    return resolved();
  }

  /// The next item, or nothing once the channel is closed and empty.
  Promise<std::optional<T>> receive() const {
    if (!queue().items.empty()) {
      std::optional<T> item = queue_->take_item();
      queue_->admit_senders();
      return resolved(std::move(item), PutBack{queue_->way_back});
    }
    Promise<std::optional<T>> item = queue_->receivers.wait();
    queue_->serve_receivers();
    return item;
  }

  /// No more can be sent. What is in the channel can still be received. Safe to repeat.
  void close() const {
    queue().closed = true;
    queue_->senders.reject_all(ChannelClosed());
    queue_->serve_receivers();
  }

  bool closed() const { return queue().closed; }
  std::size_t size() const { return queue().items.size(); }

 private:
  struct Queue;

  /// Shared by the queue and each promise that holds one of its items. A weak_ptr for each would
  /// do, but its atomic count would be a quarter of an item's cost.
  struct WayBack : boost::intrusive_ref_counter<WayBack, boost::thread_unsafe_counter> {
    std::weak_ptr<Queue> queue;
  };

  /// A receiver that loses a race never takes its item, which then goes back to the front.
  struct PutBack {
    void operator()(std::optional<T> item) const {
      const std::shared_ptr<Queue> alive = way_back->queue.lock();
      if (!alive || !item) return;
      alive->items.push_front(std::move(*item));
      alive->serve_receivers();
    }
    detail::Ref<WayBack> way_back;
  };

  /// There are never both items and waiting receivers.
  struct Queue {
    explicit Queue(std::size_t most) : capacity(most) {}
    ~Queue() {
      const bool an_item_came_back_too_late = ended && !items.empty();
      if (an_item_came_back_too_late) detail::report_dropped_value();
      // The last copy of a Channel may die on another thread, which must not touch that count.
      if (thread.on_own_thread()) return;
      if (const auto home = thread.owners_mailbox()) home->post([way = std::move(way_back)] {});
    }

    bool has_room() const {
      return items.size() < capacity || items.size() - capacity < receivers.size();
    }

    void admit_senders() {
      while (!senders.empty() && has_room()) {
        items.push_back(std::move(senders.front()));
        senders.resolve_one();
      }
    }

    void serve_receivers() {
      admit_senders();
      while (!receivers.empty() && !items.empty()) {
        Deferred<std::optional<T>> receiver = receivers.pop();
        receiver.on_unclaimed(PutBack{way_back});
        receiver.resolve(take_item());
      }
      if (closed && !receivers.empty()) end_soon();
    }

    // An item that has just gone to the loser of a race is about to come back, so the end waits for
    // a tick. It cannot wait until every item is claimed: `all(receive(), receive())` would hang.
    void end_soon() {
      const bool an_item_may_come_back = way_back->use_count() > 1;
      if (!an_item_may_come_back) return end();
      Loop::current().defer([queue = way_back->queue] {
        if (const std::shared_ptr<Queue> alive = queue.lock()) alive->end();
      });
    }

    void end() {
      if (!receivers.empty()) ended = true;
      while (!receivers.empty()) receivers.resolve_one(std::nullopt);
    }

    T take_item() {
      T item = std::move(items.front());
      items.pop_front();
      return item;
    }

    std::size_t capacity;
    std::deque<T> items;
    WaitQueue<void, T> senders{{"room in a channel"}};
    WaitQueue<std::optional<T>> receivers{{"an item from a channel"}};
    detail::Ref<WayBack> way_back = new WayBack;
    ThreadCheck thread;
    bool closed = false;
    bool ended = false;  // A receiver has been told that no item is left.
  };

  Queue& queue() const {
    if (!queue_) throw std::logic_error("cannot use a Channel that was moved from");
    queue_->thread.require("a Channel");
    return *queue_;
  }

  std::shared_ptr<Queue> queue_;
};

}  // namespace fibloop
