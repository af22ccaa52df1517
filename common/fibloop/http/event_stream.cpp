#include <fibloop/http/event_stream.hpp>

#include <list>

#include <fmt/format.h>

#include <fibloop/async/wait_queue.hpp>
#include <fibloop/http/detail/characters.hpp>
#include <fibloop/util/linked_list.hpp>

namespace fibloop::http {
namespace detail {

/// All the events of one callback. The clients share it.
using Batch = std::shared_ptr<const std::string>;

/// One client's events on their way to it. Its response owns it, so it goes when the client does.
class Subscriber : public Link<Subscriber> {
 public:
  /// The response's `read`.
  Promise<std::string> next_piece() {
    if (batches_.empty() && is_linked()) return readers_.wait();
    return resolved(take_piece());
  }

  void push(Batch batch) {
    queued_ += batch->size();
    largest_ = std::max(largest_, batch->size());
    batches_.push_back(std::move(batch));
    if (!readers_.empty()) readers_.resolve_one(take_piece());
  }

  /// It takes no more events, and its body ends after those that it has.
  void end() {
    unlink();
    readers_.resolve_all();
  }

  /// Even the quickest client needs time for one large batch, so the largest does not count.
  std::size_t lag() const { return queued_ - std::min(largest_, queued_); }

 private:
  static constexpr std::size_t largest_piece = std::size_t{64} * 1024;

  std::string take_piece() {
    std::string piece;
    while (!batches_.empty() && piece.size() < largest_piece) {
      const std::string_view part =
          std::string_view(*batches_.front()).substr(taken_, largest_piece);
      piece += part;
      taken_ += part.size();
      if (taken_ < batches_.front()->size()) break;
      batches_.pop_front();
      taken_ = 0;
    }
    queued_ -= piece.size();
    if (queued_ == 0) largest_ = 0;
    return piece;
  }

  std::list<Batch> batches_;
  std::size_t taken_ = 0;  // From the first batch.
  std::size_t queued_ = 0;
  std::size_t largest_ = 0;  // Since the queue was last empty.
  WaitQueue<std::string> readers_{{"a server-sent event"}};
};

/// What is behind an EventStream and its copies.
class Audience : public std::enable_shared_from_this<Audience> {
 public:
  explicit Audience(const EventStreamOptions& options) : options_(options) {}
  ~Audience() { close(); }

  void add(Subscriber& subscriber) {
    hand_out();  // Those events came before it.
    subscribers_.push_back(subscriber);
    if (heartbeat_.active()) return;
    heartbeat_ = Loop::current().every(options_.heartbeat, [this] { beat(); });
    heartbeat_.set_background();
  }

  void send(std::string_view event) {
    if (subscribers_.empty()) return;
    if (batch_.empty()) resolved().then(hand_out_later()).detach();
    batch_ += event;
  }

  /// A call of `hand_out` that is safe after the audience has gone.
  Callback hand_out_later() {
    return [weak = weak_from_this()] {
      if (const auto self = weak.lock()) self->hand_out();
    };
  }

  void close() {
    hand_out();
    closed_ = true;
    while (!subscribers_.empty()) subscribers_.front().end();
  }

  bool closed() const { return closed_; }
  std::size_t size() const { return subscribers_.size(); }

  static constexpr std::string_view comment = ":\n\n";
  ThreadCheck thread;

 private:
  void hand_out() {
    if (batch_.empty()) return;
    const auto events = std::make_shared<const std::string>(std::exchange(batch_, {}));
    for (auto next = subscribers_.begin(); next != subscribers_.end();) {
      Subscriber& subscriber = *next++;  // Before `end` takes it out of the list.
      subscriber.lag() > options_.max_queued ? subscriber.end() : subscriber.push(events);
    }
  }

  void beat() { subscribers_.empty() ? heartbeat_.cancel() : send(comment); }

  EventStreamOptions options_;
  LinkedList<Subscriber> subscribers_;
  std::string batch_;
  Handle heartbeat_;
  bool closed_ = false;
};

}  // namespace detail

namespace {

void append_line(std::string& text, std::string_view field, std::string_view value) {
  text.append(field).append(": ").append(value).push_back('\n');
}

void append_label(std::string& text, std::string_view field, std::string_view value) {
  if (detail::span_of_text(value) < value.size()) {
    throw std::invalid_argument(fmt::format(
        "an event's type or id cannot have a line break or another control character: {:?}",
        value));
  }
  if (!value.empty()) append_line(text, field, value);
}

std::string encode_event(const ServerEvent& event) {
  std::string text;
  append_label(text, "event", event.type);
  append_label(text, "id", event.id);
  // Each line is a field of its own, so no text can end the event or start another.
  for (std::string_view rest = event.data;;) {
    const auto is_break = [](char byte) { return byte == '\r' || byte == '\n'; };
    const std::string_view line(rest.begin(), std::ranges::find_if(rest, is_break));
    append_line(text, "data", line);
    rest.remove_prefix(line.size());
    if (rest.empty()) break;
    rest.remove_prefix(rest.starts_with("\r\n") ? 2 : 1);
  }
  text += '\n';
  return text;
}

}  // namespace

EventStream::EventStream(const EventStreamOptions& options)
    : audience_(std::make_shared<detail::Audience>(options)) {
  if (options.heartbeat.value <= Duration::zero()) {
    throw std::invalid_argument("a heartbeat must be longer than 0; Duration::max() means none");
  }
}

detail::Audience& EventStream::audience() const {
  if (!audience_) throw std::logic_error("cannot use an EventStream that was moved from");
  audience_->thread.require("an EventStream");
  return *audience_;
}

Response EventStream::subscribe(const std::vector<ServerEvent>& first) const {
  if (audience().closed()) return {.status = 204};
  std::string opening(detail::Audience::comment);  // Some proxies hold a head until a body begins.
  for (const ServerEvent& event : first) opening += encode_event(event);
  const auto subscriber = std::make_shared<detail::Subscriber>();
  subscriber->push(std::make_shared<const std::string>(std::move(opening)));
  audience_->add(*subscriber);
  return {.headers = {{"Content-Type", "text/event-stream"},
                      {"Cache-Control", "no-store"},
                      {"X-Accel-Buffering", "no"}},  // Or nginx would keep events back.
          .read = [subscriber] { return subscriber->next_piece(); },
          .on_shutdown =
              [subscriber, hand_out = audience_->hand_out_later()]() mutable {
                hand_out();
                subscriber->end();
              }};
}

void EventStream::send(const ServerEvent& event) const { audience().send(encode_event(event)); }

std::size_t EventStream::clients() const { return audience().size(); }

void EventStream::close() const { audience().close(); }

}  // namespace fibloop::http
