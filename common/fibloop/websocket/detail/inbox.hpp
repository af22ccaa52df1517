// Where a client's messages meet the task's calls of `receive`.
#pragma once

#include <vector>

#include <fibloop/loop/linked_list.hpp>
#include <fibloop/websocket/websocket.hpp>

namespace fibloop::websocket::detail {

/// A Channel for one receiver, made small because every connection has one: while it is empty, it
/// holds no memory but the promise of a task that waits.
class Inbox {
 public:
  Inbox() = default;
  Inbox(const Inbox&) = delete;
  Inbox& operator=(const Inbox&) = delete;
  ~Inbox();

  bool empty() const { return messages_.empty(); }
  bool has_receiver() const { return !deliveries_.empty() && deliveries_.back().pending(); }

  /// The promise of the next message. There must be no receiver yet.
  Promise<std::optional<Message>> receive();
  /// Gives the message to the receiver, or keeps it for the next one.
  void push(std::string&& data, bool binary);
  /// Tells the receiver that no message will come. There must be one.
  void dismiss_receiver() { deliveries_.back().fulfil(std::nullopt); }
  void clear();

 private:
  /// The state of a promise from `receive`. If nobody takes its message, as when it comes second in
  /// a race, the message goes back to the front of the inbox.
  struct Delivery final : fibloop::detail::State<std::optional<Message>>, Link<Delivery> {
    explicit Delivery(Inbox& owner) : inbox(owner) {}
    ~Delivery() override;

    void handle_cancel() override { reject(cancellation()); }
    bool value_matters() const override { return false; }
    std::string describe() const override { return "a WebSocket message"; }

    Inbox& inbox;  // Only while it is in that inbox's list.
  };

  void put_back(Message&& message);

  std::vector<Message> messages_;
  std::size_t taken_ = 0;            // Of `messages_`, from the front.
  LinkedList<Delivery> deliveries_;  // Those that still exist. Only the last can be pending.
};

}  // namespace fibloop::websocket::detail
