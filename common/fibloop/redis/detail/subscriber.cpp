#include <fibloop/redis/detail/subscriber.hpp>

#include <fibloop/redis/detail/login.hpp>

namespace fibloop::redis::detail {
namespace {

// So that a reader who goes straight back to `receive` does not hammer a server that is away.
constexpr std::chrono::milliseconds attempt_interval{500};

std::size_t memory_of(const Message& message) {
  return sizeof message + message.channel.size() + message.payload.size() + message.pattern.size();
}

/// Redis pushes [message, CHANNEL, PAYLOAD], [pmessage, PATTERN, CHANNEL, PAYLOAD], and a
/// confirmation for each name. Anything that is not an array throws.
std::optional<Message> message_in(Reply& push) {
  const std::string_view kind = push[0].text();
  const auto take = [&](std::size_t index) {
    return std::move(std::get<std::string>(std::get<std::vector<Reply>>(push.data).at(index).data));
  };
  if (kind == "message") return Message{.channel = take(1), .payload = take(2)};
  if (kind != "pmessage") return std::nullopt;
  return Message{.channel = take(2), .payload = take(3), .pattern = take(1)};
}

}  // namespace

Subscriber::Subscriber(std::shared_ptr<const Server> server, std::vector<std::string> command)
    : server_(std::move(server)), command_(std::move(command)) {
  receivers_.on_cancel([this] { serve_receivers(); });
}

// The server takes all the names in one step, so its first confirmation speaks for them all.
Promise<> Subscriber::subscribe() {
  return open_wire(*server_, Use::subscription)
      .then([weak = weak_from_this()](std::unique_ptr<Wire> wire) {
        const std::shared_ptr<Subscriber> self = weak.lock();
        if (!self) throw Cancelled();
        self->lost_ = false;
        self->wire_ = std::move(wire);
        self->wire_->push_handler = self.get();
        return ask_with(*self->wire_,
                        std::vector<Word>(self->command_.begin(), self->command_.end()));
      })
      .then([](const Reply& /*confirmation*/) {});
}

Promise<Message> Subscriber::receive() {
  thread_.require("a Redis subscription");
  if (phase_ == Phase::delivering && !unread_.empty()) {
    return resolved(take_message(), PutBack{weak_from_this()});
  }
  Promise<Message> message = receivers_.wait();
  serve_receivers();
  return message;
}

void Subscriber::PutBack::operator()(Message message) const {
  const std::shared_ptr<Subscriber> self = subscriber.lock();
  if (!self) return;
  self->unread_bytes_ += memory_of(message);
  self->unread_.push_front(std::move(message));
  self->serve_receivers();
}

void Subscriber::handle_push(Reply& push) {
  std::optional<Message> message = message_in(push);
  if (!message) return;
  unread_bytes_ += memory_of(*message);
  unread_.push_back(std::move(*message));
  // The rest waits in the server, which drops a subscriber that falls too far behind.
  if (unread_bytes_ > server_->options.max_unread_bytes) wire_->pause();
  if (!receivers_.empty()) serve_receivers();
}

void Subscriber::handle_loss(const std::string& cause) {
  lost_ = true;
  loss_cause_ = cause;
  serve_receivers();
}

void Subscriber::serve_receivers() {
  while (phase_ == Phase::delivering && !receivers_.empty() && !unread_.empty()) {
    Deferred<Message> receiver = receivers_.pop();
    receiver.on_unclaimed(PutBack{weak_from_this()});
    receiver.resolve(take_message());
  }
  if (wire_) wire_->expect_push(!receivers_.empty());
  if (receivers_.empty()) return;

  Loop& loop = Loop::current();
  if (phase_ == Phase::delivering && lost_) {
    phase_ = Phase::resubscribing;
    timer_ =
        loop.after(std::max(next_attempt_ - loop.now(), Duration{}), [this] { resubscribe(); });
  } else if (phase_ == Phase::reporting_gap) {
    // An error that comes second in a race is dropped. One with a callback to itself comes first.
    timer_ = loop.after(Duration{}, [this] { report_gap(); });
  }
}

Message Subscriber::take_message() {
  Message message = std::move(unread_.front());
  unread_.pop_front();
  unread_bytes_ -= memory_of(message);
  return message;
}

void Subscriber::resubscribe() {
  next_attempt_ = Loop::current().now() + attempt_interval;
  wire_.reset();
  resubscribing_ = subscribe().on_settled([weak = weak_from_this()](const Outcome<void>& outcome) {
    if (const std::shared_ptr<Subscriber> self = weak.lock()) self->resubscribed(outcome);
  });
}

void Subscriber::resubscribed(const Outcome<void>& outcome) {
  if (outcome.ok()) {
    gap_report_ = fmt::format("subscribed again after losing the connection to Redis at {} ({})",
                              server_->address(), loss_cause_);
  } else {
    lost_ = true;
    wire_.reset();
    gap_report_ = "not subscribed: " + message_of(outcome.error);
  }
  phase_ = Phase::reporting_gap;
  serve_receivers();
}

void Subscriber::report_gap() {
  if (receivers_.empty()) return;  // It waits for the next one.
  phase_ = Phase::delivering;
  receivers_.pop().reject(MessagesMissed("messages may have been missed; " + gap_report_));
  serve_receivers();
}

}  // namespace fibloop::redis::detail
