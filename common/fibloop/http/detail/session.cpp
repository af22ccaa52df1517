#include <fibloop/http/detail/session.hpp>

#include <fibloop/os/kernel_queues.hpp>
#include <fibloop/os/scope_exit.hpp>

namespace fibloop::http::detail {
namespace {

using namespace std::chrono_literals;

// Bounds both a client's turn and the input that piles up behind a handler.
constexpr std::uint32_t input_size = 16 * 1024;
constexpr std::size_t long_head = 512;

/// The `read` of a request whose body is streamed. The handler may keep it for any time.
BodySource body_source(std::weak_ptr<Exchange> weak, ThreadCheck thread) {
  const auto advance = [weak] {
    const std::shared_ptr<Exchange> exchange = weak.lock();
    if (exchange && exchange->session != nullptr) exchange->session->advance();
  };
  return [weak = std::move(weak), thread, advance]() -> Operation<std::string> {
    thread.require("an HTTP request's body");
    const std::shared_ptr<Exchange> exchange = weak.lock();
    if (!exchange) return rejected<std::string>(cancellation());
    // The session advances later, since one of its own steps may be what is calling this read.
    return exchange->reader.next_piece([advance] { resolved().then(advance).detach(); });
  };
}

template <typename T>
bool has_settled(const std::optional<Promise<T>>& promise) {
  return promise && !promise->pending();
}

/// Empties the slot, and returns the value of its promise or throws the error.
template <typename T>
T take_result(std::optional<Promise<T>>& slot) {
  const os::ScopeExit empty_it([&slot] { slot.reset(); });
  return std::move(*slot).result();
}

/// What `make` returns, or else the response that stands for its failure.
template <typename Make>
std::invoke_result_t<Make> or_failure(const Request& request, Make make) {
  try {
    return make();
  } catch (...) {
    return response_to(std::current_exception(), request);
  }
}

}  // namespace

Exchange::~Exchange() {
  or_failure(reader.request(), [this] {
    if (has_settled(piece)) take_result(piece);
    return has_settled(response) ? take_result(response) : Response();
  });
}

Session::Session(ServerState& server, Connection connection)
    : BasicStream(std::move(connection), {.read_size = input_size}),
      server_(server.shared_from_this(), &server),
      client_(peer_address()) {
  lift_hard_cap();  // One response may have any size; the next one waits until it has gone.
  fail_on_reset();
  set_idle_limit(server.options.idle_limit);
}

Session::~Session() {
  flush();  // A handler may have answered just before the server was destroyed.
  drop_exchange();
  set_answering(false);
}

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
  set_answering(writable() && !(exchange_ && exchange_->on_shutdown));
}

void Session::set_answering(bool answering) {
  if (std::exchange(answering_, answering) == answering) return;
  answering ? server_->answering.add() : server_->answering.done();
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
  if (cut_off_) cut_off_->note_read(bytes.size());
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
  if (exchange.stage == Stage::handler && has_settled(exchange.response)) {
    respond(or_failure(reader.request(), [&] { return take_result(exchange.response); }), input);
  }
  if (exchange.stage == Stage::streaming) return stream_response();
  if (exchange.stage != Stage::answered) return false;
  if (server_->options.on_finished && full()) return false;  // Report once it is sent.
  if (exchange.upgrade) {
    upgrade_when_sent(input);
    return false;
  }

  // The rest of an unwanted body is read only for the sake of a next request.
  if (exchange.writer->keeps_alive() && !reader.complete() && !server_->shutting_down) return false;
  finish_exchange();
  return true;
}

bool Session::read_head(std::string_view& input) {
  if (input.empty() || full()) return false;  // A client that does not read gets no more to read.
  if (!exchange_) take_exchange();
  RequestReader& reader = exchange_->reader;
  if (server_->options.on_finished) {
    reader.request() = {};  // Or a refused one would be logged with the last one's path.
    exchange_->status = 0;
    exchange_->start = Loop::current().now();
  }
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
  Request& request = exchange.reader.request();
  Reply reply = or_failure(request, [&] { return server_->handler(request); });
  if (auto* const response = std::get_if<Response>(&reply))
    return respond(std::move(*response), rest);
  advance_after(exchange.response.emplace(std::get<Promise<Response>>(std::move(reply))));
}

void Session::respond(Response&& response, std::string_view rest) {
  Exchange& exchange = *exchange_;
  replace_if_unusable(response, exchange.reader.request(), exchange.reader.framing());
  ResponseWriter& writer = exchange.writer.emplace(*this, response, exchange.reader.framing());
  if (writer.streams()) {
    exchange.source = std::move(response.read);
    writer.allow_sendfile(exchange.source);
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
  exchange.status = response.status;
  exchange.stage = writer.streams() ? Stage::streaming : Stage::answered;
  if (response.upgrade) exchange.upgrade = std::move(response.upgrade);
}

/// The connection goes to the other protocol once our last response has gone out.
void Session::upgrade_when_sent(std::string_view rest) {
  flush();
  if (queued() > 0) return request_drain();
  if (closed()) return;
  report(true);
  std::exchange(exchange_->upgrade, nullptr)(detach(), rest);
}

bool Session::stream_response() {
  Exchange& exchange = *exchange_;
  if (server_->ends_endless_responses && exchange.on_shutdown)
    std::exchange(exchange.on_shutdown, nullptr)();
  if (!exchange.piece && !full()) advance_after(exchange.piece.emplace(exchange.source()));
  if (!has_settled(exchange.piece)) return false;

  std::string piece = take_result(exchange.piece);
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
  if (!exchange.writer->keeps_alive() || !exchange.reader.complete()) finish();
  waiting_for_ = Wait::nothing;
  report(!closed());
  if (exchange.reader.streamed()) return drop_exchange();  // Its `read` may still be held.
  exchange.writer.reset();                                 // The next request can use its buffers.
}

/// Every exchange that has got past its head ends here, once.
void Session::report(bool complete) {
  Exchange& exchange = *exchange_;
  auto& on_finished = server_->options.on_finished;
  if (std::exchange(exchange.stage, Stage::head) == Stage::head || !on_finished) return;
  // The hook may call `shutdown`, which advances every session.
  const os::ScopeExit restore([this, was = std::exchange(advancing_, true)] { advancing_ = was; });
  try {
    on_finished({exchange.reader.request(), exchange.status, complete,
                 Loop::current().now() - exchange.start});
  } catch (...) {
    log_error(std::current_exception(), "on_finished");
  }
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
  if (!exchange_) return;
  report(exchange_->stage == Stage::answered && !full());
  const std::shared_ptr<Exchange> exchange = std::exchange(exchange_, nullptr);
  half_close_timer_ = {};
  exchange->session = nullptr;
  exchange->wait.cancel();
  exchange->reader.skip_body();
}

/// Gives up on the connection, and says why if no response has begun.
void Session::refuse(const std::exception_ptr& error) {
  if (!exchange_) {  // A head has come too slowly.
    std::string_view part = unread();
    outcome_of([&] { read_head(part); });
  }
  if (!exchange_) return finish();
  Exchange& exchange = *exchange_;
  const Response response = response_to(error, exchange.reader.request());
  if (writable() && !exchange.writer) {
    ResponseWriter(*this, response, {.head_only = exchange.reader.framing().head_only})
        .start(response);
    exchange.status = response.status;
    exchange.stage = Stage::answered;
  }
  if (writable()) exchange.stage == Stage::streaming ? exchange.writer->end_early() : finish();
  drop_exchange();
}

/// The wait keeps the exchange and the server's handler alive until the work has ended, even if the
/// session has gone by then. `drop_exchange` cancels it.
template <typename T>
void Session::advance_after(const Promise<T>& promise) {
  if (!promise.pending()) return;  // As from a coroutine that had nothing to wait for.
  constexpr bool is_handler = std::is_same_v<T, Response>;
  server_->unfinished.add();
  if (is_handler) server_->answering.add();
  exchange_->wait = promise.when_settled([server = server_, exchange = exchange_] {
    server->unfinished.done();
    if (is_handler) server->answering.done();
    if (exchange->session == nullptr) return;
    exchange->session->half_close_timer_ = {};
    exchange->session->advance();
  });
}

// Waiting

Session::Wait Session::missing() const {
  if (exchange_) return exchange_->reader.wants_body() ? Wait::body : Wait::handler;
  return unread().empty() || full() || !writable() ? Wait::request : Wait::head;
}

bool Session::has_more_input(std::string_view rest) {
  if (!cut_off_) cut_off_ = std::make_unique<InputCutOff>(transport()->number());
  return cut_off_->leaves_input(rest.size());
}

void Session::wait() {
  const ServerOptions& options = server_->options;
  const Wait wanted = missing();
  if (wanted == Wait::request && unread().empty() &&
      (input_ended() || (server_->shutting_down && !has_more_input(unread())))) {
    finish();
  }

  const bool mid_request = wanted == Wait::head || wanted == Wait::body;
  const bool piled_up = !mid_request && unread().size() >= input_size;
  piled_up ? pause() : resume();
  if (wanted == Wait::handler && (input_ended() || piled_up)) watch_for_departure();

  note_progress();  // The client's time starts when we have done our part.

  // More of the same head does not start the timer again, so trickling in bytes buys no time.
  const bool changed = std::exchange(waiting_for_, wanted) != wanted;
  if (wanted == Wait::body) {
    const TimePoint deadline = exchange_->reader.body_deadline();
    const bool verdict_is_due = !changed && deadline <= Loop::current().now();
    if (!verdict_is_due) set_deadline(read_timer_, deadline, &Session::time_out);
  } else if (wanted != Wait::head) {
    read_timer_ = {};
  } else if (changed) {
    set_deadline(read_timer_, Loop::current().now() + options.read_limit.value, &Session::time_out);
  }
}

// A client that is in the middle of a request has the read_limit, and a handler has no limit.
void Session::handle_idle() {
  if (owes_output() || waiting_for_ == Wait::request) BasicStream::handle_idle();
}

// Timers run before the poll. If it is this process that was slow, what we wait for has arrived and
// only has to be read, so the verdict waits for one more tick.
void Session::set_deadline(Handle& timer, TimePoint deadline, void (Session::*expire)()) {
  timer = Loop::current().at(deadline, [this, &timer, expire] {
    timer = Loop::current().after(0s, [this, expire] {
      if (!closed()) (this->*expire)();
    });
  });
}

void Session::time_out() {
  // The handler may have given up its wait for the body.
  if (missing() == waiting_for_) {
    refuse(std::make_exception_ptr(Refusal(408, "the request came too slowly")));
  }
  advance();
}

// A client that has ended its output may have left, or may wait for its answer. TCP does not tell
// which until we send, so the handler gets a little time. Any progress stops the timer.
void Session::watch_for_departure() {
  if (!exchange_->waits() || half_close_timer_.active()) return;
  const TimePoint deadline = Loop::current().now() + server_->options.half_close_limit.value;
  set_deadline(half_close_timer_, deadline, &Session::check_departure);
}

void Session::check_departure() {
  // A paused stream does not read the end.
  if (input_ended() || os::end_has_arrived(transport()->number())) {
    refuse(std::make_exception_ptr(
        Refusal(408, "the client ended its side of the connection before the response was ready")));
  }
  advance();
}

}  // namespace fibloop::http::detail
