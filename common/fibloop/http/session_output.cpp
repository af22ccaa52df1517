// A session's way from the handler's response to the client.

#include <sys/socket.h>

#include <fibloop/http/response_head.hpp>
#include <fibloop/http/session.hpp>

namespace fibloop::http::detail {
namespace {

std::exception_ptr check_status(const Response& response) {
  const int status = response.status;
  if (response.upgrade ? status == 101 : status >= 200 && status <= 599) return nullptr;
  return std::make_exception_ptr(
      std::invalid_argument(fmt::format("a handler cannot answer with status {}", status)));
}

Response response_to(const std::exception_ptr& error) {
  try {
    std::rethrow_exception(error);
  } catch (const Refusal& refusal) {
    return refusal.response();
  } catch (...) {
    report_unobserved(error);
    return Refusal(500, "internal server error").response();
  }
}

/// The handler's response, or the one that stands for its failure.
Response& usable(Outcome<Response>& outcome) {
  if (!outcome.ok()) outcome.value = response_to(outcome.error);
  if (const auto error = check_status(*outcome.value)) outcome.value = response_to(error);
  return *outcome.value;
}

}  // namespace

void Session::start_response() {
  if (!std::exchange(sent_prefix_, false)) write(version_prefix);
}

void Session::respond(std::string_view unread) {
  Exchange& exchange = *exchange_;
  Response& response = usable(*exchange.response);
  const bool has_body = may_have_body(response.status) && !exchange.head_only;
  const bool streams = has_body && response.read;
  if (streams && !exchange.parser.done()) invite_body();  // Its source may read the request's.

  const bool last = streams ? exchange.framing.http_1_0 : !exchange.parser.done();
  if (last || (site_.draining && unread.empty()) || response.headers.lists("Connection", "close")) {
    exchange.framing.keep_alive = false;
  }
  send_head(response, exchange.framing);

  if (response.upgrade) {
    flush();
    if (closed() || queued() > 0) return close();  // It has not even read its earlier responses.
    response.upgrade(detach(), unread);
  } else if (streams) {
    exchange.stage = Exchange::Stage::streaming;
  } else {
    if (has_body) write(response.body);
    finish();
  }
}

void Session::send_head(const Response& response, const Framing& framing) {
  fmt::memory_buffer head;
  append_head(head, response, framing);
  start_response();
  write({head.data(), head.size()});
}

bool Session::stream_body() {
  Exchange& exchange = *exchange_;
  if (exchange.piece) {
    const std::string piece = std::exchange(exchange.piece, std::nullopt)->take();
    const bool chunked = !exchange.framing.http_1_0;
    if (chunked) write(fmt::format("{:x}\r\n", piece.size()));
    write(piece);
    if (chunked) write("\r\n");
    if (piece.empty()) {
      finish();
      return true;
    }
  }
  if (!exchange.work.pending() && writable() && !full()) {
    exchange.await_into(exchange.piece, exchange.response->value->read(), site_);
  }
  return false;
}

void Session::finish() {
  Exchange& exchange = *exchange_;
  if (!exchange.framing.keep_alive || !exchange.parser.done()) end();
  waiting_for_ = Wait::nothing;
  if (exchange.request.read || exchange.departure_check.active()) {
    std::exchange(exchange_, nullptr)->abandon();
    return;
  }
  // The next request of the same read can use its buffers.
  exchange.stage = Exchange::Stage::head;
  exchange.head_only = false;
  exchange.response.reset();
  exchange.request.body.clear();
}

/// Gives up on the connection, because what comes next on it cannot be trusted.
void Session::refuse(const std::exception_ptr& error) {
  const Response response = response_to(error);
  const std::shared_ptr<Exchange> exchange = std::exchange(exchange_, nullptr);
  if (exchange) exchange->abandon();
  if (!writable()) return;

  if (!exchange || exchange->stage != Exchange::Stage::streaming) {
    send_head(response, {});
    if (!exchange || !exchange->head_only) write(response.body);
  } else if (exchange->framing.http_1_0) {
    // There is no last chunk to leave out, so only a reset can say that the body is not whole.
    const ::linger reset{.l_onoff = 1, .l_linger = 0};
    ::setsockopt(transport()->number(), SOL_SOCKET, SO_LINGER, &reset, sizeof reset);
    close();
  }
  end();
}

}  // namespace fibloop::http::detail
