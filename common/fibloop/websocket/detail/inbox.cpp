#include <fibloop/websocket/detail/inbox.hpp>

namespace fibloop::websocket::detail {

Inbox::~Inbox() {
  if (has_receiver()) deliveries_.back().cancel();
}

[[gnu::flatten]] Promise<std::optional<Message>> Inbox::receive() {
  auto* const delivery = new Delivery(*this);
  Promise<std::optional<Message>> promise(delivery);
  deliveries_.push_back(*delivery);
  if (!empty()) {
    delivery->fulfil(std::move(messages_[taken_++]));
    if (taken_ == messages_.size()) clear();
  }
  return promise;
}

void Inbox::push(std::string&& data, bool binary) {
  if (has_receiver()) return deliveries_.back().fulfil(Message{std::move(data), binary});
  if (empty()) messages_.reserve(16);
  messages_.push_back({std::move(data), binary});
}

void Inbox::clear() {
  messages_ = std::vector<Message>();  // Unlike the vector's own `clear`, this frees its memory.
  taken_ = 0;
}

void Inbox::put_back(Message&& message) {
  if (empty()) return push(std::move(message.data), message.binary);
  if (taken_ > 0) {
    messages_[--taken_] = std::move(message);
  } else {
    messages_.insert(messages_.begin(), std::move(message));
  }
}

Inbox::Delivery::~Delivery() {
  if (observed() || !fulfilled() || !Link<Delivery>::is_linked()) return;
  Link<Delivery>::unlink();
  if (std::optional<Message> message = outcome().take()) inbox.put_back(std::move(*message));
}

}  // namespace fibloop::websocket::detail
