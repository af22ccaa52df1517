// Where a client's messages meet the task's calls of `receive`.
#pragma once

#include <fibloop/util/linked_list.hpp>
#include <fibloop/websocket/websocket.hpp>

namespace fibloop::websocket::detail {

/// A Channel for one receiver, made small because every connection has one: while it is empty, it
/// holds no memory but the promise of a task that waits. It keeps each message in the promise that
/// `receive` will give, so that the message need not be moved again.
class Inbox {
 public:
  Inbox() = default;
  Inbox(const Inbox&) = delete;
  Inbox& operator=(const Inbox&) = delete;
  ~Inbox();

  bool empty() const { return waiting_.empty(); }
  bool has_receiver() const { return !given_.empty() && given_.back().pending(); }

  /// The first message. There must be one.
  Promise<std::optional<Message>> take();
  /// Becomes the receiver of the next message. There must be neither yet.
  Promise<std::optional<Message>> wait();
  /// Gives the message to the receiver, or keeps it for the next one.
  template <std::convertible_to<Message> From>
  void push(From&& message) {
    deliver(std::forward<From>(message), waiting_.end());
  }
  /// Tells the receiver that no message will come. There must be one.
  void dismiss_receiver() { given_.back().fulfil(std::nullopt); }
  void clear();

 private:
  /// The state of a promise from `receive`. If nobody takes its message, as when it comes second in
  /// a race, the message goes back to the front of the inbox.
  struct Delivery final : fibloop::detail::State<std::optional<Message>>, Link<Delivery> {
    explicit Delivery(Inbox& owner) : inbox(owner) {}
    template <typename From>
    Delivery(Inbox& owner, From&& message)
        : State(std::in_place, std::forward<From>(message)), inbox(owner) {}
    ~Delivery() override;

    void handle_cancel() override { reject(cancellation()); }
    bool value_matters() const override { return false; }
    std::string describe() const override { return "a WebSocket message"; }

    Inbox& inbox;  // Only while it is in one of that inbox's lists.
  };

  template <typename From>
  void deliver(From&& message, LinkedList<Delivery>::iterator place) {
    if (has_receiver()) return given_.back().fulfil(std::forward<From>(message));
    auto* const delivery = new Delivery(*this, std::forward<From>(message));
    intrusive_ptr_add_ref(delivery);
    waiting_.insert(place, *delivery);
  }
  void put_back(Delivery& unclaimed);

  LinkedList<Delivery> waiting_;  // It holds a reference to each.
  LinkedList<Delivery> given_;    // Those that still exist. Only the last can be pending.
};

}  // namespace fibloop::websocket::detail
