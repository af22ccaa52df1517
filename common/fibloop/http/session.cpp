// What a session waits for, and for how long.

#include <fibloop/http/session.hpp>

#include <sys/ioctl.h>

#include <fibloop/http/response_head.hpp>
#include <fibloop/os/scope_exit.hpp>

namespace fibloop::http::detail {
namespace {

// Bounds both a client's turn and the input that piles up behind a handler.
constexpr std::uint32_t input_size = 16 * 1024;
constexpr std::size_t long_head = 512;

bool has_unread_input(const Transport& transport) {
  int count = 0;
  return ::ioctl(transport.number(), FIONREAD, &count) == 0 && count > 0;
}

}  // namespace

void Exchange::abandon() {
  session = nullptr;
  departure_check = {};
  work.cancel();
  if (reader) reader->promise().cancel();
}

Session::Session(Site& site, Connection connection)
    : BasicStream(std::move(connection), {.read_size = input_size}), site_(site) {
  lift_hard_cap();  // One response may have any size; the next one waits until it has gone.
}

Session::~Session() {
  if (exchange_) exchange_->abandon();
}

void Session::advance(std::string_view fresh_input) {
  if (std::exchange(advancing_, true)) return;  // A handler called back; the loop below goes on.
  const os::ScopeExit leave([this] { advancing_ = false; });

  std::string_view input = unread_.empty() ? fresh_input : unread_.append(fresh_input);
  try {
    while (writable() && step(input)) continue;
  } catch (...) {
    refuse(std::current_exception());
  }
  if (closed()) return;
  std::string(input).swap(unread_);  // Unlike an assignment, this gives the memory back.
  if (exchange_ && exchange_->stage == Exchange::Stage::head) exchange_.reset();
  wait();
}

// A partial head is parsed again from its start. For a long one that comes a byte at a time that
// would be quadratic, so it is put aside until it may have ended.
void Session::handle_data(std::string_view bytes) {
  if (waiting_for_ != Wait::head || unread_.size() < long_head) return advance(bytes);
  constexpr std::string_view blank_line = "\r\n\r\n";
  const std::size_t from = unread_.size() - blank_line.size();
  unread_ += bytes;
  if (unread_.size() >= site_.options.max_head ||
      unread_.find(blank_line, from) != std::string::npos ||
      unread_.find("\n\n", from) != std::string::npos) {
    advance();
  }
}

void Session::handle_drain() {
  waiting_for_ = Wait::nothing;
  advance();
}

void Session::handle_close() { site_.remove(*this); }

Session::Wait Session::missing() const {
  if (exchange_) return exchange_->wants_body() ? Wait::body : Wait::handler;
  return unread_.empty() || full() || !writable() ? Wait::request : Wait::head;
}

void Session::wait() {
  const Wait wanted = missing();
  const bool mid_request = wanted == Wait::head || wanted == Wait::body;
  if (wanted == Wait::request && unread_.empty() &&
      (input_ended() || (site_.draining && !has_unread_input(*transport())))) {
    end();
  }

  const bool piled_up = !mid_request && unread_.size() >= input_size;
  piled_up ? pause() : resume();
  if (wanted == Wait::handler && (piled_up || input_ended())) watch_for_departure();

  if (std::exchange(waiting_for_, wanted) == wanted) return;  // Trickling in bytes buys no time.
  queued_before_ = queued();
  Duration limit = (mid_request ? site_.options.read_limit : site_.options.idle_limit).value;
  if (wanted == Wait::body) {
    exchange_->body_wait_began = Loop::current().now();
    limit -= exchange_->body_waited;
  }
  timer_ = Loop::current().every(limit, [this] { time_out(); });
}

void Session::time_out() {
  flush();
  if (closed()) return;
  if (waiting_for_ == Wait::head || waiting_for_ == Wait::body) {
    refuse(std::make_exception_ptr(Refusal(408, "the request came too slowly")));
    advance();
  } else if (queued() > 0) {
    if (std::exchange(queued_before_, queued()) == queued()) close();
  } else if (waiting_for_ == Wait::request && !full()) {
    end();
  }
}

// A client that has ended its output may have left, or may still wait for its answer. Only sending
// tells which, so we send ahead what is sure to come next: one that has left resets the connection.
// A stream that no longer reads cannot see that, so look now and then.
void Session::watch_for_departure() {
  if (exchange_->departure_check.active()) return;
  if (exchange_->stage == Exchange::Stage::handler) {
    if (!std::exchange(sent_prefix_, true)) write(version_prefix);
  } else if (!exchange_->framing.http_1_0) {
    write("0");  // A chunk's size may have a leading zero.
  }
  exchange_->departure_check = Loop::current().every(std::chrono::milliseconds(100), [this] {
    os::Socket* const socket = closed() ? nullptr : transport()->socket();
    if (socket != nullptr && socket->error()) close();
  });
}

}  // namespace fibloop::http::detail
