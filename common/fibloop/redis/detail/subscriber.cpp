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
    : server_(std::move(server)), command_(std::move(command)) {}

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

Operation<Message> Subscriber::receive() {
  thread_.require("a Redis subscription");
  return receivers_.operation<Message>([this] { return try_receive(); },
                                       [this] {
                                         if (wire_) wire_->expect_push(receivers_.size() > 0);
                                       });
}

std::optional<Message> Subscriber::try_receive() {
  if (phase_ == Phase::reporting_gap) {
    phase_ = Phase::delivering;
    throw MessagesMissed("messages may have been missed; " + gap_report_);
  }
  if (phase_ == Phase::delivering && !unread_.empty()) {
    std::optional<Message> message = std::move(unread_.front());
    unread_.pop_front();
    unread_bytes_ -= memory_of(*message);
    return message;
  }
  if (wire_) wire_->expect_push(true);
  if (phase_ == Phase::delivering && lost_) {
    phase_ = Phase::resubscribing;
    timer_ = Loop::current().at(next_attempt_, [this] { resubscribe(); });
  }
  return std::nullopt;
}

void Subscriber::handle_push(Reply& push) {
  std::optional<Message> message = message_in(push);
  if (!message) return;
  unread_bytes_ += memory_of(*message);
  unread_.push_back(std::move(*message));
  // The rest waits in the server, which drops a subscriber that falls too far behind.
  if (unread_bytes_ > server_->options.max_unread_bytes) wire_->pause();
  if (receivers_.has_waiter()) serve_receivers();
}

void Subscriber::handle_loss(const std::string& cause) {
  lost_ = true;
  loss_cause_ = cause;
  serve_receivers();
}

void Subscriber::serve_receivers() {
  if (wire_) wire_->expect_push(false);  // Unless one of them has to wait on.
  receivers_.retry();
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

}  // namespace fibloop::redis::detail
