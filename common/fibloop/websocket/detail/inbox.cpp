#include <fibloop/websocket/detail/inbox.hpp>

namespace fibloop::websocket::detail {

Inbox::~Inbox() {
  clear();
  if (has_receiver()) given_.back().cancel();
}

Promise<std::optional<Message>> Inbox::take() {
  Delivery& first = waiting_.front();
  waiting_.pop_front();
  given_.push_back(first);
  return Promise<std::optional<Message>>({&first, /*add_ref=*/false});  // It had the list's.
}

Promise<std::optional<Message>> Inbox::wait() {
  auto* const delivery = new Delivery(*this);
  given_.push_back(*delivery);
  return Promise<std::optional<Message>>(delivery);
}

[[gnu::cold]] void Inbox::put_back(Delivery& unclaimed) {
  given_.erase(given_.iterator_to(unclaimed));
  std::optional<Message> message = unclaimed.take_value();
  if (message) deliver(std::move(*message), waiting_.begin());
}

void Inbox::clear() {
  waiting_.clear_and_dispose([](Delivery* delivery) { intrusive_ptr_release(delivery); });
}

Inbox::Delivery::~Delivery() {
  if (!observed() && fulfilled() && Link<Delivery>::is_linked()) inbox.put_back(*this);
}

}  // namespace fibloop::websocket::detail
