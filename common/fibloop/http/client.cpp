// What the client adds to single transfers: addresses, redirects, deadlines and whole bodies.

#include <fibloop/http/client.hpp>

#include <algorithm>
#include <set>

#include <fmt/format.h>

#include <fibloop/async/combinators.hpp>
#include <fibloop/async/coroutine.hpp>
#include <fibloop/async/wait_group.hpp>
#include <fibloop/http/detail/transfer.hpp>

namespace fibloop::http {
namespace {

using detail::Transfer;
using detail::Url;
using Pool = std::shared_ptr<detail::TransferPool>;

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

/// The response's head, with a `read` that owns the transfer.
Promise<Response> start(const std::shared_ptr<Transfer>& transfer, std::shared_ptr<Permit> permit,
                        Delay limit) {
  return transfer->start(std::move(permit)).then([transfer, limit](Response response) {
    response.read = [transfer, limit] { return timeout(transfer->read(), limit, too_late); };
    return response;
  });
}

/// Sends the request to the first of the host's addresses that takes a connection. `url` must
/// outlive the promise.
Promise<Response> send_by_name(Pool pool, std::shared_ptr<Permit> permit,
                               std::shared_ptr<ClientRequest> request, const Url& url) {
  const std::string host = url.host();
  std::set<std::string> tried;
  Delay patience = std::chrono::seconds(2);
  for (int forgotten = 0;;) {
    const std::vector<std::string> addresses = co_await pool->addresses().find(host);
    const std::vector<std::string> chosen = first_of_each_family(addresses);
    tried.insert(chosen.begin(), chosen.end());
    const bool is_last = tried.size() >= addresses.size();

    const auto transfer = std::make_shared<Transfer>(pool, request, url);
    transfer->use_addresses(url, chosen);
    if (!is_last) transfer->limit_connecting(patience);
    try {
      co_return co_await start(transfer, permit, request->limit);
    } catch (const Transfer::NotConnected&) {
      pool->addresses().put_last(host, chosen);
      if (is_last) throw;
      patience = 2 * patience.value;  // In case it is the network that is slow.
    } catch (const Transfer::AddressesForgotten&) {
      if (++forgotten > 3) throw;
    }
  }
}

Promise<Response> send_once(const Pool& pool, const std::shared_ptr<Permit>& permit,
                            const std::shared_ptr<ClientRequest>& request, const Url& url) {
  if (!url.numeric()) return send_by_name(pool, permit, request, url);
  return start(std::make_shared<Transfer>(pool, request, url), permit, request->limit);
}

bool is_redirect(const Response& response) {
  const int status = response.status;
  return ((status >= 301 && status <= 303) || status == 307 || status == 308) &&
         response.headers.get("Location");
}

/// Any header might be a credential, so another origin gets only those that cannot be.
Headers harmless_among(const Headers& headers) {
  Headers kept;
  for (const char* name : {"Accept", "Accept-Language", "Content-Type", "Range", "User-Agent"}) {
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

Promise<Response> follow_redirects(Pool pool, std::shared_ptr<ClientRequest> request) {
  const int most = pool->options().max_redirects;
  Url url(request->url);
  const std::shared_ptr<Permit> permit = pool->admit_request();
  for (int redirects = 0;; ++redirects) {
    Response response = co_await send_once(pool, permit, request, url);
    if (most == 0 || !is_redirect(response)) co_return response;
    if (redirects >= most) throw ClientError(fmt::format("more than {} redirects", most));

    const std::string origin = url.origin();
    url.follow(*response.headers.get("Location"));
    const bool same_origin = same_ignoring_case(origin, url.origin());
    request = std::make_shared<ClientRequest>(redirected(*request, response.status, same_origin));
  }
}

Promise<Response> with_whole_body(Promise<Response> head, std::size_t max_body) {
  Response response = co_await head;
  BodySource read = std::move(response.read);
  while (true) {
    const std::string piece = co_await read();
    if (piece.empty()) co_return response;
    if (response.body.size() + piece.size() > max_body) {
      throw ClientError(fmt::format("the body exceeds {} bytes: stream it with open", max_body));
    }
    response.body += piece;
  }
}

Promise<Response> open_on(const Pool& pool, ClientRequest request) {
  const auto shared = std::make_shared<ClientRequest>(std::move(request));
  return timeout(follow_redirects(pool, shared), shared->limit, too_late);
}

/// Makes the request's `read` count its unfinished calls. A transfer that ends early cancels the
/// call in progress, which may use the caller's variables until it has unwound.
std::shared_ptr<WaitGroup> count_reads(ClientRequest& request) {
  auto reads = std::make_shared<WaitGroup>();
  if (!request.read) return reads;
  request.read = [read = std::move(request.read), reads]() mutable {
    Promise<std::string> piece = read().finally([reads] { reads->done(); });
    reads->add();
    return piece;
  };
  return reads;
}

}  // namespace

Client::Client(ClientOptions options)
    : pool_(std::make_shared<detail::TransferPool>(std::move(options))) {}

Promise<Response> Client::open(ClientRequest request) const {
  pool_->require_own_thread();
  const std::shared_ptr<WaitGroup> reads = count_reads(request);
  return open_on(pool_, std::move(request)).on_settled([reads](Outcome<Response> head) {
    if (head.ok()) return resolved(head.take());  // The upload may go on beside the download.
    return reads->wait().then([reads, error = head.error] { return rejected<Response>(error); });
  });
}

Promise<Response> Client::fetch(ClientRequest request) const {
  pool_->require_own_thread();
  const std::shared_ptr<WaitGroup> reads = count_reads(request);
  const Delay limit = request.limit;
  const std::size_t max_body = pool_->options().max_body;
  return timeout(with_whole_body(open_on(pool_, std::move(request)), max_body), limit, too_late)
      .finally([reads] { return reads->wait(); });
}

}  // namespace fibloop::http
