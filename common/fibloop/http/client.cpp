// What the client adds to single exchanges: repeats, redirects, decompression and deadlines.

#include <fibloop/http/client.hpp>

#include <fmt/format.h>

#include <fibloop/async/combinators.hpp>
#include <fibloop/async/coroutine.hpp>
#include <fibloop/async/events.hpp>
#include <fibloop/async/wait_group.hpp>
#include <fibloop/http/detail/client/exchange.hpp>
#include <fibloop/http/detail/client/pool.hpp>

namespace fibloop::http {
namespace {

using detail::ClientExchange;
using detail::ConnectionPool;
using detail::Url;

enum class Body : std::uint8_t { whole, streamed };

/// One call of `fetch` or `open`, as it goes through its redirects.
struct Call {
  std::shared_ptr<ConnectionPool> pool;
  std::shared_ptr<ClientRequest> request;
  std::shared_ptr<Permit> admission{};         // Shared with the exchange, which may last longer.
  std::shared_ptr<ClientExchange> exchange{};  // The latest. Null until anything has been sent.
};

constexpr const char* too_late = "the HTTP response did not come in time";

/// Whether doing it twice is the same as doing it once (RFC 9110, 9.2.2).
bool is_idempotent(std::string_view method) {
  return method == "GET" || method == "HEAD" || method == "OPTIONS" || method == "PUT" ||
         method == "DELETE";
}

/// Gives the head of the response. The arguments must outlive the promise.
Promise<Response> send_once(Call& call, const Url& url) {
  ConnectionPool& pool = *call.pool;
  const ClientRequest& request = *call.request;
  const std::string& destination = pool.destination_of(url);
  Permit permit = co_await pool.wait_for_turn(destination);
  const auto turn = std::make_shared<Permit>(std::move(permit));

  const auto send_on = [&](Connection connection) {
    // It holds the two permits until the exchange has ended, which may be after this call has.
    auto keeper = [pool = call.pool, destination, turn, admission = call.admission,
                   is_tunnel = request.method == "CONNECT"](Connection kept) {
      if (!is_tunnel) pool->keep(destination, std::move(kept));
    };
    call.exchange =
        std::make_shared<ClientExchange>(std::move(connection), call.request, std::move(keeper));
    return call.exchange->start(request_head(request, url, pool.dialer().sender()));
  };

  if (Connection idle = pool.take_idle(destination)) {
    try {
      co_return co_await send_on(std::move(idle));
    } catch (const ClientExchange::Unanswered&) {  // The server may have closed it just as we sent.
      if (!is_idempotent(request.method) || request.read) throw;
    }
  }
  Connection fresh = co_await pool.dialer().dial(request, url);
  co_return co_await send_on(std::move(fresh));
}

bool is_redirect(const Response& response) {
  const int status = response.status;
  return ((status >= 301 && status <= 303) || status == 307 || status == 308) &&
         response.headers.get("Location");
}

/// Any header might be a credential, so another origin gets only those that cannot be.
Headers harmless_among(const Headers& headers) {
  Headers kept;
  for (const char* name :
       {"Accept", "Accept-Encoding", "Accept-Language", "Content-Type", "Range", "User-Agent"}) {
    if (const auto value = headers.get(name)) kept.add(name, *value);
  }
  return kept;
}

/// Changes the URL and the request to what the redirect asks for.
void follow(Call& call, Url& url, const Response& redirect) {
  const std::string origin = url.origin();
  url.follow(*redirect.headers.get("Location"));
  const bool same_origin = origin == url.origin();
  if (!same_origin && !call.pool->options().unix_socket.empty()) {
    throw ClientError(fmt::format("a redirect leads from the Unix socket to {}", url.origin()));
  }

  const ClientRequest& request = *call.request;
  ClientRequest next{.method = request.method,
                     .headers = same_origin ? request.headers : harmless_among(request.headers),
                     .limit = request.limit};
  const int status = redirect.status;
  if ((status == 303 && next.method != "HEAD") || (status < 303 && next.method == "POST")) {
    next.method = "GET";
    next.headers.remove("Content-Type");
  } else if (request.read) {
    throw ClientError("a redirect asks for the body again, but it was streamed");
  } else {
    next.body = request.body;
  }
  call.request = std::make_shared<ClientRequest>(std::move(next));
}

/// Makes the exchange give the plain body, and the head agree. False for an unknown encoding.
bool undo_encoding(Call& call, Response& response) {
  int layers = 0;
  for (const auto [name, value] : response.headers) {
    const auto is = [text = value](const char* known) { return same_ignoring_case(text, known); };
    if (!same_ignoring_case(name, "Content-Encoding") || is("identity") || is("")) continue;
    if (++layers > 1 || !(is("gzip") || is("x-gzip") || is("deflate"))) return false;
  }
  if (layers == 0) return true;

  call.exchange->decompress(call.pool->options().max_body);
  response.length.reset();
  for (const char* about_the_compressed_bytes :
       {"Content-Encoding", "Content-Length", "Content-MD5", "Content-Digest", "Repr-Digest"}) {
    response.headers.remove(about_the_compressed_bytes);
  }
  return true;
}

/// Gives the head of the response that is for the caller, whose body is then in `call.exchange`.
Promise<Response> final_head(Call& call) {
  Url url(call.request->url);
  detail::check_request(*call.request);
  call.admission = std::make_shared<Permit>(call.pool->admit_request());
  const int most = call.pool->options().max_redirects;
  for (int redirects = 0;;) {
    Response response = co_await send_once(call, url);
    if (most != 0 && is_redirect(response)) {
      if (++redirects > most) throw ClientError(fmt::format("more than {} redirects", most));
      follow(call, url, response);
    } else if (!detail::asks_for_gzip(*call.request) || undo_encoding(call, response)) {
      response.url = url.text();
      co_return response;
    } else if (call.request->method == "GET" && !call.request->read) {
      call.request->headers.add("Accept-Encoding", "identity");  // Then nothing is decoded.
    } else {
      throw ClientError(
          "the response has a Content-Encoding that was not asked for: "
          "set Accept-Encoding to get its bytes as they are");
    }
    call.exchange->hang_up();  // Nobody waits for the rest of that response.
  }
}

/// Moves the whole body into the response. The arguments must outlive the promise.
Promise<> read_whole_body(const Call& call, Response& response) {
  const auto require_room = [max_body = call.pool->options().max_body](std::uint64_t size) {
    if (size <= max_body) return;
    throw ClientError(fmt::format("the body exceeds {} bytes: stream it with open", max_body));
  };
  const std::uint64_t announced = std::exchange(response.length, std::nullopt).value_or(0);
  if (call.request->method != "HEAD") {
    require_room(announced);
    response.body.reserve(announced);
  }
  while (true) {
    const std::string piece = co_await call.exchange->read_body();
    if (piece.empty()) co_return;
    require_room(response.body.size() + piece.size());
    response.body += piece;
  }
}

/// A piece's time runs from the first read that asks for it. A read that loses a race, and is made
/// again, buys the server no more.
BodySource streamed_body(std::shared_ptr<ClientExchange> exchange, Delay limit) {
  const auto asked_at = std::make_shared<std::optional<TimePoint>>();
  return [exchange = std::move(exchange), limit, asked_at] {
    Operation<std::string> piece = exchange->read_body();
    const TimePoint now = Loop::current().now();
    if (!*asked_at) *asked_at = now;
    return timeout(std::move(piece), limit.value - (now - **asked_at), too_late)
        .on_settled([asked_at](Outcome<std::string> outcome) {
          if (!is_cancellation(outcome.error)) asked_at->reset();
          return outcome.take();
        });
  };
}

Promise<Response> respond(std::shared_ptr<Call> call, Body body) try {
  Response response = co_await final_head(*call);
  if (body == Body::streamed) {
    response.read = streamed_body(call->exchange, call->request->limit);
  } else {
    co_await read_whole_body(*call, response);
  }
  co_return response;
} catch (ClientError& error) {
  error.may_have_run = call->exchange != nullptr;
  throw;
}

/// The time limit of a request with a body. It only ever rejects.
Promise<Response> time_out_when_stalled(std::shared_ptr<const Call> call, Delay limit) {
  constexpr int checks_per_limit = 4;
  std::optional<std::uint64_t> before;
  for (int quiet = 0; quiet < checks_per_limit;) {
    co_await sleep(limit.value / checks_per_limit);
    const auto position = call->exchange ? call->exchange->upload_position() : std::nullopt;
    quiet = position == std::exchange(before, position) ? quiet + 1 : 0;
  }
  throw TimedOut(too_late);
}

/// Makes the request's `read` count its unfinished calls. An exchange that ends early cancels the
/// call in progress, which may use the caller's variables until it has unwound.
std::shared_ptr<WaitGroup> count_reads(ClientRequest& request) {
  auto reads = std::make_shared<WaitGroup>();
  request.read = [read = std::move(request.read), reads]() mutable {
    Promise<std::string> piece = read().finally([reads] { reads->done(); });
    reads->add();
    return piece;
  };
  return reads;
}

Promise<Response> send(const std::shared_ptr<ConnectionPool>& pool, ClientRequest request,
                       Body body) {
  pool->require_own_thread();
  const std::shared_ptr<WaitGroup> reads = request.read ? count_reads(request) : nullptr;
  const Delay limit = request.limit;
  const bool uploads = reads || !request.body.empty();
  const auto call =
      std::make_shared<Call>(Call{pool, std::make_shared<ClientRequest>(std::move(request))});
  Promise<Response> response = uploads
                                   ? race(respond(call, body), time_out_when_stalled(call, limit))
                                   : timeout(respond(call, body), limit, too_late);
  if (!reads) return response;
  if (body == Body::whole) return response.finally([reads] { return reads->wait(); });
  return response.on_settled([reads](Outcome<Response> head) {
    if (head.ok()) return resolved(head.take());  // The upload may go on beside the download.
    return reads->wait().then([reads, error = head.error] { return rejected<Response>(error); });
  });
}

}  // namespace

Client::Client(ClientOptions options)
    : pool_(std::make_shared<ConnectionPool>(std::move(options))) {}

Promise<Response> Client::open(ClientRequest request) const {
  return send(pool_, std::move(request), Body::streamed);
}

Promise<Response> Client::fetch(ClientRequest request) const {
  return send(pool_, std::move(request), Body::whole);
}

}  // namespace fibloop::http
