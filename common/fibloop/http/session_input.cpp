// A session's way from the client's bytes to the handler.

#include <fmt/format.h>

#include <fibloop/http/session.hpp>

namespace fibloop::http::detail {
namespace {

constexpr std::size_t body_per_deadline = 1024;

Refusal too_large(std::size_t max_body) {
  return {413, fmt::format("the body exceeds {} bytes", max_body)};
}

Refusal cut_short() { return {400, "the connection ended in the middle of the request"}; }

Promise<std::string> read_piece(const std::shared_ptr<Exchange>& exchange) {
  if (!exchange || exchange->session == nullptr) return rejected<std::string>(Cancelled());
  if (exchange->reader && exchange->reader->pending()) {
    throw std::logic_error("two tasks read one body at once");
  }
  Promise<std::string> piece = exchange->reader.emplace().promise();
  // Not from here: the caller may be a step of this very session.
  resolved().then([exchange] {
    if (exchange->session != nullptr) exchange->session->advance();
  });
  return piece;
}

}  // namespace

/// Returns whether another step might get further.
bool Session::step(std::string_view& input) {
  using Stage = Exchange::Stage;
  if ((!exchange_ || exchange_->stage == Stage::head) && !receive_head(input)) return false;
  Exchange& exchange = *exchange_;
  receive_body(input);

  if (exchange.stage == Stage::streaming) return stream_body();
  if (exchange.stage == Stage::body && !exchange.parser.done()) return false;
  exchange.stage = Stage::handler;
  if (!exchange.response && !exchange.work.pending()) call_handler();
  if (!exchange.response) return false;
  respond(input);
  return true;
}

bool Session::receive_head(std::string_view& input) {
  if (input.empty() || full()) return false;  // A client that does not read gets no more to read.
  ServerOptions& options = site_.options;
  if (!exchange_) exchange_ = std::make_shared<Exchange>(*this, options.max_head);
  Exchange& exchange = *exchange_;

  const std::optional<Framing> framing = exchange.parser.read_head(input, exchange.request);
  if (!framing && !input.empty() && input_ended()) throw cut_short();
  if (!framing) return false;
  exchange.framing = *framing;
  exchange.stage = Exchange::Stage::body;
  exchange.head_only = exchange.request.method == std::string_view("HEAD");
  waiting_for_ = Wait::nothing;

  if (options.stream_body_if && options.stream_body_if(exchange.request)) {
    exchange.request.read = [weak = exchange.weak_from_this()] { return read_piece(weak.lock()); };
    exchange.stage = Exchange::Stage::handler;
  } else if (framing->content_length > options.max_body) {
    throw too_large(options.max_body);
  }
  return true;
}

void Session::receive_body(std::string_view& input) {
  Exchange& exchange = *exchange_;
  std::string& body = exchange.request.body;
  if (!exchange.parser.done() && exchange.wants_body()) {
    invite_body();
    const std::size_t before = body.size();
    exchange.parser.read_body(input, body);
    exchange.body_since_deadline += body.size() - before;
    if (exchange.body_since_deadline >= body_per_deadline) {
      exchange.body_since_deadline = 0;
      exchange.body_waited = {};
      waiting_for_ = Wait::nothing;
    }
    if (!exchange.reader && body.size() > site_.options.max_body) {
      throw too_large(site_.options.max_body);
    }
    if (!exchange.parser.done() && input_ended()) throw cut_short();
  }
  if (exchange.reader && exchange.reader->pending() && (!body.empty() || exchange.parser.done())) {
    if (waiting_for_ == Wait::body) {
      exchange.body_waited += Loop::current().now() - exchange.body_wait_began;
    }
    exchange.reader->resolve(std::exchange(body, {}));
  }
}

void Session::invite_body() {
  if (!std::exchange(exchange_->framing.expects_continue, false)) return;
  start_response();
  write("100 Continue\r\n\r\n");
}

void Session::call_handler() {
  Exchange& exchange = *exchange_;
  try {
    Reply reply = site_.handler(exchange.request);
    if (auto* const response = std::get_if<Response>(&reply)) {
      exchange.response.emplace().value = std::move(*response);
    } else {
      exchange.await_into(exchange.response, std::get<Promise<Response>>(reply), site_);
    }
  } catch (...) {
    exchange.response.emplace().error = std::current_exception();
  }
}

}  // namespace fibloop::http::detail
