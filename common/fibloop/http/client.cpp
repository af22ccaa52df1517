// What the client adds to single transfers: addresses, redirects and deadlines.

#include <fibloop/http/client.hpp>

#include <algorithm>
#include <set>

#include <fmt/format.h>

#include <fibloop/async/combinators.hpp>
#include <fibloop/async/coroutine.hpp>
#include <fibloop/async/events.hpp>
#include <fibloop/http/detail/transfer.hpp>
#include <fibloop/http/detail/transfer_upload.hpp>

namespace fibloop::http {
namespace {

using detail::Transfer;
using detail::Url;

/// How far a call has got.
struct Progress {
  std::weak_ptr<Transfer> transfer;  // The latest.
  bool sent = false;                 // Whether an earlier transfer has sent anything.
};

/// One call of `fetch` or `open`, as it goes through its addresses and redirects.
struct Call {
  std::shared_ptr<detail::TransferPool> pool;
  std::shared_ptr<ClientRequest> request;
  Transfer::Body body;
  std::shared_ptr<Permit> permit{};
  std::shared_ptr<Progress> progress = std::make_shared<Progress>();
};

constexpr const char* too_late = "the HTTP response did not come in time";

/// What a request may try next: the host's first IPv4 and first IPv6 address, which libcurl races.
/// It would take more, but libcurl 7.88 stalls on its way from one to the next of the same family.
std::vector<std::string> first_of_each_family(const std::vector<std::string>& addresses) {
  const auto is_ipv6 = [](const std::string& text) { return text.find(':') != std::string::npos; };
  std::vector<std::string> chosen{addresses.front()};
  const auto other = std::ranges::find(addresses, !is_ipv6(chosen.front()), is_ipv6);
  if (other != addresses.end()) chosen.push_back(*other);
  return chosen;
}

/// A piece's time runs from the first read that asks for it. A read that loses a race, and is made
/// again, buys the server no more.
BodySource body_of(std::shared_ptr<Transfer> transfer, Delay limit) {
  const auto asked_at = std::make_shared<std::optional<TimePoint>>();
  return [transfer = std::move(transfer), limit, asked_at] {
    const TimePoint now = Loop::current().now();
    if (!*asked_at) *asked_at = now;
    return timeout(transfer->read(), limit.value - (now - **asked_at), too_late)
        .on_settled([asked_at](Outcome<std::string> piece) {
          if (!is_cancellation(piece.error)) asked_at->reset();
          return piece.take();
        });
  };
}

Promise<Response> start(const std::shared_ptr<Transfer>& transfer, const Call& call) {
  call.progress->transfer = transfer;
  return transfer->start(call.permit, call.body)
      .on_settled([transfer, progress = call.progress, body = call.body,
                   limit = call.request->limit](Outcome<Response> head) {
        if (transfer->sent()) progress->sent = true;
        Response response = head.take();
        if (body == Transfer::Body::streamed) response.read = body_of(transfer, limit);
        return response;
      });
}

/// Sends the request by the first address of `first_hop` that takes a connection. The arguments
/// must outlive the promise.
Promise<Response> send_by_name(const Call& call, const Url& url, const Url& first_hop) {
  detail::AddressCache& cache = call.pool->addresses();
  const std::string& host = first_hop.host();
  std::set<std::string> tried;
  Delay patience = std::chrono::seconds(2);
  for (int forgotten = 0;;) {
    const std::vector<std::string> addresses = co_await cache.find(host);
    const std::vector<std::string> chosen = first_of_each_family(addresses);
    tried.insert(chosen.begin(), chosen.end());
    const bool is_last = tried.size() >= addresses.size();

    const auto transfer = std::make_shared<Transfer>(call.pool, call.request, url);
    transfer->use_addresses(first_hop, chosen);
    if (!is_last) transfer->limit_connecting(patience);
    try {
      co_return co_await start(transfer, call);
    } catch (const Transfer::NotConnected&) {
      cache.put_last(host, chosen);
      if (is_last) throw;
      patience = 2 * patience.value;  // In case it is the network that is slow.
    } catch (const Transfer::AddressesForgotten&) {
      if (++forgotten > 3) throw;
    }
  }
}

Promise<Response> send_once(const Call& call, const Url& url) {
  const Url* const first_hop = call.pool->route().needs_look_up(url);
  if (first_hop != nullptr) return send_by_name(call, url, *first_hop);
  return start(std::make_shared<Transfer>(call.pool, call.request, url), call);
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

ClientRequest redirected(const ClientRequest& request, int status, bool same_origin) {
  ClientRequest next{.method = request.method,
                     .headers = same_origin ? request.headers : harmless_among(request.headers),
                     .limit = request.limit};
  if ((status == 303 && next.method != "HEAD") || (status < 303 && next.method == "POST")) {
    next.method = "GET";
    next.headers.remove("Content-Type");
  } else if (request.read) {
    throw ClientError("a redirect asks for the body again, but it was streamed");
  } else {
    next.body = request.body;
  }
  return next;
}

Promise<Response> follow_redirects(Call call) try {
  const int most = call.pool->options().max_redirects;
  Url url(call.request->url);
  call.permit = call.pool->admit_request();
  detail::hold_to_its_length(*call.request);
  // libcurl would never ask for a body of no bytes, and so never find that it has some.
  if (call.request->read && call.request->length == 0U) co_await call.request->read();
  for (int redirects = 0;;) {
    Response response;
    try {
      response = co_await send_once(call, url);
    } catch (const Transfer::UnknownEncoding&) {
      if (call.request->method != "GET" || call.request->read) throw;
      call.request->headers.add("Accept-Encoding", "identity");  // Then libcurl decodes nothing.
      continue;
    }
    if (most == 0 || !detail::is_redirect(response)) co_return response;
    if (++redirects > most) throw ClientError(fmt::format("more than {} redirects", most));

    const std::string origin = url.origin();
    url.follow(*response.headers.get("Location"));
    const bool same_origin = same_ignoring_case(origin, url.origin());
    if (!same_origin && !call.pool->route().unix_socket.empty()) {
      throw ClientError(fmt::format("a redirect leads from the Unix socket to {}", url.origin()));
    }
    call.request =
        std::make_shared<ClientRequest>(redirected(*call.request, response.status, same_origin));
  }
} catch (ClientError& error) {
  error.may_have_run = call.progress->sent;
  throw;
}

/// The time limit of a request with a body. It only ever rejects.
Promise<Response> time_out_when_stalled(std::shared_ptr<Progress> progress, Delay limit) {
  constexpr int looks = 4;
  std::optional<std::uint64_t> before;
  for (int quiet = 0; quiet < looks;) {
    co_await sleep(limit.value / looks);
    const std::shared_ptr<Transfer> transfer = progress->transfer.lock();
    const auto position = transfer ? transfer->upload_position() : std::nullopt;
    quiet = position == std::exchange(before, position) ? quiet + 1 : 0;
  }
  throw TimedOut(too_late);
}

Promise<Response> send(const std::shared_ptr<detail::TransferPool>& pool, ClientRequest request,
                       Transfer::Body body) {
  pool->require_own_thread();
  const std::shared_ptr<WaitGroup> reads = request.read ? detail::count_reads(request) : nullptr;
  const Call call{pool, std::make_shared<ClientRequest>(std::move(request)), body};
  const Delay limit = call.request->limit;
  const bool uploads = reads || !call.request->body.empty();
  Promise<Response> response =
      uploads ? race(follow_redirects(call), time_out_when_stalled(call.progress, limit))
              : timeout(follow_redirects(call), limit, too_late);
  if (!reads) return response;
  if (body == Transfer::Body::whole) return response.finally([reads] { return reads->wait(); });
  return response.on_settled([reads](Outcome<Response> head) {
    if (head.ok()) return resolved(head.take());  // The upload may go on beside the download.
    return reads->wait().then([reads, error = head.error] { return rejected<Response>(error); });
  });
}

}  // namespace

Client::Client(ClientOptions options)
    : pool_(std::make_shared<detail::TransferPool>(std::move(options))) {}

Promise<Response> Client::open(ClientRequest request) const {
  return send(pool_, std::move(request), Transfer::Body::streamed);
}

Promise<Response> Client::fetch(ClientRequest request) const {
  return send(pool_, std::move(request), Transfer::Body::whole);
}

}  // namespace fibloop::http
