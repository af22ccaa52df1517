#include <fibloop/http/detail/session.hpp>

#include <fibloop/http/detail/kernel_queues.hpp>
#include <fibloop/os/scope_exit.hpp>

namespace fibloop::http::detail {
namespace {

using namespace std::chrono_literals;

// Bounds both a client's turn and the input that piles up behind a handler.
constexpr std::uint32_t input_size = 16 * 1024;
constexpr std::size_t long_head = 512;

/// The `read` of a request whose body is streamed. The handler may keep it for any time.
BodySource body_source(std::weak_ptr<Exchange> weak, ThreadCheck thread) {
  return [weak = std::move(weak), thread] {
    thread.require("an HTTP request's body");
    const std::shared_ptr<Exchange> exchange = weak.lock();
    if (!exchange) return rejected<std::string>(cancellation());
    Promise<std::string> piece = exchange->reader.next_piece();
    // Not from here: the caller may be a step of this very session.
    const auto advance = [exchange] {
      if (exchange->session != nullptr) exchange->session->advance();
    };
    resolved().then(advance).detach();
    return piece;
  };
}

/// The value of a settled Promise<T>. Throws its error if it has none.
template <typename T>
T take_result(SettledState& slot) {
  const SettledState state = std::move(slot);
  if (state->rejected()) std::rethrow_exception(state->error());
  return static_cast<fibloop::detail::State<T>&>(*state).take_value();
}

/// What `make` returns, or else the response that stands for its failure.
template <typename Make>
std::invoke_result_t<Make> or_failure(Make make) {
  try {
    return make();
  } catch (...) {
    return response_to(std::current_exception());
  }
}

}  // namespace

/// Like `on_settled`, but it leaves the outcome where it is. It keeps the exchange and the server's
/// handler alive until the work has ended, even if the session has gone by then.
class Session::Waiter final : public fibloop::detail::State<void> {
 public:
  explicit Waiter(const Session& session) : server_(session.server_), exchange_(session.exchange_) {
    server_->unfinished.add();
  }

 private:
  void resume() override {
    const fibloop::detail::ReactionTurn turn;
    Exchange& exchange = *exchange_;
    fulfil({});
    exchange.work = {};
    exchange.ready = take_source();  // Null only if `drop_exchange` has broken off the wait.
    if (exchange.ready) exchange.ready->mark_observed();
    server_->unfinished.done();
    if (exchange.session == nullptr) return;
    exchange.session->half_close_timer_ = {};
    exchange.session->advance();
  }

  void handle_drop() override {
    exchange_.reset();
    server_.reset();
  }

  std::shared_ptr<ServerState> server_;
  std::shared_ptr<Exchange> exchange_;
};

Session::Session(ServerState& server, Connection connection)
    : BasicStream(std::move(connection), {.read_size = input_size}),
      server_(server.shared_from_this()),
      client_(peer_address()) {
  lift_hard_cap();  // One response may have any size; the next one waits until it has gone.
  fail_on_reset();
}

Session::~Session() { drop_exchange(); }

void Session::advance(std::string_view fresh_input) {
  if (std::exchange(advancing_, true)) return;  // A handler called back; the loop below goes on.
  const os::ScopeExit leave([this] { advancing_ = false; });

  if (!input_.empty() && !fresh_input.empty())
    input_.erase(0, std::exchange(used_, 0)) += fresh_input;
  std::string_view input = input_.empty() ? fresh_input : unread();
  try {
    while (writable() && step(input)) continue;
  } catch (...) {
    refuse(std::current_exception());
  }
  if (closed()) return;
  keep_unread(input);
  if (exchange_ && exchange_->stage == Stage::head) give_exchange_back();
  wait();
}

/// `rest` is the end of `input_`, or of the fresh input if that is empty.
void Session::keep_unread(std::string_view rest) {
  if (input_.empty() != rest.empty()) {
    std::string(rest).swap(input_);  // Unlike an assignment, this gives the memory back.
  }
  used_ = input_.size() - rest.size();
}

// A partial head is parsed again from its start. For a long one that comes a byte at a time that
// would be quadratic, so it is put aside until it may have ended.
void Session::handle_data(std::string_view bytes) {
  if (waiting_for_ != Wait::head || unread().size() < long_head) return advance(bytes);
  const std::size_t from = input_.size() - 2;
  input_ += bytes;
  if (unread().size() >= server_->options.max_head ||
      has_blank_line(std::string_view(input_).substr(from))) {
    advance();
  }
}

void Session::handle_drain() {
  waiting_for_ = Wait::nothing;
  advance();
}

// The steps of an exchange

bool Session::step(std::string_view& input) {
  if ((!exchange_ || exchange_->stage == Stage::head) && !read_head(input)) return false;
  Exchange& exchange = *exchange_;
  RequestReader& reader = exchange.reader;
  if (reader.wants_body()) {
    half_close_timer_ = {};  // A handler that takes in a body is getting on.
    invite_body();
    reader.read_body(input, input_ended());
  }

  if (exchange.stage == Stage::body && (reader.complete() || reader.streamed()))
    call_handler(input);
  if (exchange.stage == Stage::handler && exchange.ready) {
    respond(or_failure([&] { return take_result<Response>(exchange.ready); }), input);
  }
  if (exchange.stage == Stage::streaming) return stream_response();
  if (exchange.stage != Stage::answered) return false;

  if (exchange.writer->keeps_alive() && !reader.complete()) return false;
  finish_exchange();
  return true;
}

bool Session::read_head(std::string_view& input) {
  if (input.empty() || full()) return false;  // A client that does not read gets no more to read.
  if (!exchange_) take_exchange();
  RequestReader& reader = exchange_->reader;
  reader.request().client = client_;
  if (!reader.read_head(input, input_ended())) return false;
  if (reader.streamed()) reader.request().read = body_source(exchange_, server_->thread);
  exchange_->stage = Stage::body;
  waiting_for_ = Wait::nothing;
  return true;
}

void Session::invite_body() {
  if (exchange_->reader.take_expectation()) write("HTTP/1.1 100 Continue\r\n\r\n");
}

void Session::call_handler(std::string_view rest) {
  Exchange& exchange = *exchange_;
  exchange.stage = Stage::handler;
  Reply reply = or_failure([&] { return server_->handler(exchange.reader.request()); });
  if (auto* const response = std::get_if<Response>(&reply))
    return respond(std::move(*response), rest);
  wait_for(std::get<Promise<Response>>(std::move(reply)));
}

void Session::respond(Response&& response, std::string_view rest) {
  Exchange& exchange = *exchange_;
  replace_if_unusable(response, exchange.reader.framing());
  ResponseWriter& writer = exchange.writer.emplace(*this, response, exchange.reader.framing());
  if (writer.streams()) {
    exchange.source = std::move(response.read);
    exchange.on_shutdown = std::move(response.on_shutdown);
    invite_body();  // The response's source may read the request's body.
  } else if (!exchange.reader.complete()) {
    writer.make_last();  // Rather than take in a body that nobody wants.
  }
  if (server_->shutting_down) {
    const bool another_waits = exchange.reader.complete() && has_more_input(rest);
    if (!another_waits) writer.make_last();
  }
  writer.start(response);
  exchange.stage = writer.streams() ? Stage::streaming : Stage::answered;

  if (!response.upgrade) return;
  flush();
  if (closed() || queued() > 0) return close();  // It has not even read its earlier responses.
  response.upgrade(detach(), rest);
}

bool Session::stream_response() {
  Exchange& exchange = *exchange_;
  if (server_->shutting_down && exchange.on_shutdown)
    std::exchange(exchange.on_shutdown, nullptr)();
  if (!exchange.ready && !exchange.work.pending() && !full()) wait_for(exchange.source());
  if (!exchange.ready) return false;

  auto piece = take_result<std::string>(exchange.ready);
  const bool ended = piece.empty();
  exchange.writer->write_piece(std::move(piece));
  if (ended) {
    exchange.stage = Stage::answered;
    exchange.source = nullptr;
    exchange.on_shutdown = nullptr;
    exchange.reader.skip_body();  // It is too late to say that the connection will close.
  }
  return true;
}

void Session::finish_exchange() {
  Exchange& exchange = *exchange_;
  if (!exchange.writer->keeps_alive()) end();
  waiting_for_ = Wait::nothing;
  if (exchange.reader.streamed()) return drop_exchange();  // Its `read` may still be held.
  // The next request can use its buffers.
  exchange.stage = Stage::head;
  exchange.writer.reset();
}

void Session::take_exchange() {
  exchange_ = std::move(server_->spare_exchange);
  if (!exchange_) exchange_ = std::make_shared<Exchange>(server_->options);
  exchange_->session = this;
}

void Session::give_exchange_back() {
  exchange_->session = nullptr;
  std::string().swap(exchange_->reader.request().body);  // It may be large.
  server_->spare_exchange = std::move(exchange_);
}

void Session::drop_exchange() {
  const std::shared_ptr<Exchange> exchange = std::exchange(exchange_, nullptr);
  if (!exchange) return;
  half_close_timer_ = {};
  exchange->session = nullptr;
  exchange->work.cancel();
  exchange->reader.skip_body();
}

/// Gives up on the connection, and says why if no response has begun.
void Session::refuse(const std::exception_ptr& error) {
  const Response response = response_to(error);
  const std::shared_ptr<Exchange> exchange = exchange_;
  drop_exchange();
  if (!writable()) return;

  if (!exchange || !exchange->writer) {
    const bool head_only = exchange && exchange->reader.framing().head_only;
    ResponseWriter(*this, response, {.head_only = head_only}).start(response);
  } else if (exchange->stage == Stage::streaming) {
    return exchange->writer->break_off();
  }
  end();
}

/// Puts the promise in the exchange's `ready`: now, or when it has settled. `drop_exchange` cancels
/// the wait.
template <typename T>
void Session::wait_for(Promise<T> promise) {
  SettledState state = fibloop::detail::state_of(std::move(promise));
  if (!state->pending()) {  // As from a coroutine that had nothing to wait for.
    state->mark_observed();
    exchange_->ready = std::move(state);
    return;
  }
  auto* const waiter = new Waiter(*this);
  exchange_->work = Promise<>(waiter);
  waiter->wait_for(std::move(state));
}

// Waiting

Session::Wait Session::missing() const {
  if (exchange_) return exchange_->reader.wants_body() ? Wait::body : Wait::handler;
  return unread().empty() || full() || !writable() ? Wait::request : Wait::head;
}

/// Whether bytes have arrived that no request has used yet.
bool Session::has_more_input(std::string_view rest) const {
  return !rest.empty() || unread_in_kernel(*transport()) > 0;
}

void Session::wait() {
  const ServerOptions& options = server_->options;
  const Wait wanted = missing();
  if (wanted == Wait::request && unread().empty() &&
      (input_ended() || (server_->shutting_down && !has_more_input(unread())))) {
    end();
  }

  const bool mid_request = wanted == Wait::head || wanted == Wait::body;
  const bool piled_up = !mid_request && unread().size() >= input_size;
  piled_up ? pause() : resume();
  if (wanted == Wait::handler && (input_ended() || piled_up)) watch_for_departure();

  // More of the same head does not start the timer again, so trickling in bytes buys no time.
  const bool changed = std::exchange(waiting_for_, wanted) != wanted;
  if (!changed && wanted != Wait::body) return;
  if (changed) last_look_ = {};
  queued_before_ = queued();

  if (!mid_request) return restart_idle_clock();
  timer_checks_idleness_ = false;
  timer_ = wanted == Wait::body
               ? Loop::current().at(exchange_->reader.body_deadline(), [this] { expire(); })
               : Loop::current().every(options.read_limit, [this] { expire(); });
}

// This is called for every request, so it leaves the timer alone, and `check_idleness` finds out
// that it has come early. Most handlers answer at once, so their wait is timed from that check.
void Session::restart_idle_clock() {
  idle_since_.reset();
  if (full()) {
    idle_since_ = Loop::current().now();
  } else if (waiting_for_ == Wait::request) {
    idle_since_ = fibloop::detail::Scheduler::rough_time();
  }
  if (!std::exchange(timer_checks_idleness_, true)) {
    timer_ = Loop::current().after(server_->options.idle_limit, [this] { check_idleness(); });
  }
}

void Session::check_idleness() {
  const TimePoint now = Loop::current().now();
  const Duration limit = server_->options.idle_limit;
  const bool expired = idle_since_ && *idle_since_ + limit <= now;
  if (expired) expire();
  if (expired || !idle_since_) idle_since_ = now;
  timer_ = Loop::current().at(*idle_since_ + limit, [this] { check_idleness(); });
}

// Timers run before the poll. If it is this process that was slow, what we wait for has arrived and
// only has to be read, so the verdict waits for one more poll.
void Session::expire() {
  if (!last_look_.active()) last_look_ = Loop::current().after(0s, [this] { time_out(); });
}

void Session::time_out() {
  flush();
  if (closed()) return;
  if (waiting_for_ == Wait::head || waiting_for_ == Wait::body) {
    // Meanwhile more of a body may have come, or the handler may have given up its wait for it.
    const bool late =
        waiting_for_ == Wait::head ||
        (missing() == Wait::body && exchange_->reader.body_deadline() <= Loop::current().now());
    if (late) refuse(std::make_exception_ptr(Refusal(408, "the request came too slowly")));
    advance();
  } else if (queued() > 0) {
    if (std::exchange(queued_before_, queued()) == queued()) close();
  } else if (waiting_for_ == Wait::request && !full()) {
    end();
  }
}

// A client that has ended its output may have left, or may wait for its answer. TCP does not tell
// which until we send, so the handler gets a little time. Any progress stops the timer.
void Session::watch_for_departure() {
  if (!exchange_->work.pending() || half_close_timer_.active()) return;
  half_close_timer_ = Loop::current().after(server_->options.half_close_limit, [this] {
    half_close_timer_ = Loop::current().after(0s, [this] { check_departure(); });  // See `expire`.
  });
}

void Session::check_departure() {
  if (closed()) return;
  if (input_ended() || end_has_arrived(*transport())) {  // A paused stream does not read the end.
    refuse(std::make_exception_ptr(
        Refusal(408, "the client ended its side of the connection before the response was ready")));
  }
  advance();
}

}  // namespace fibloop::http::detail
