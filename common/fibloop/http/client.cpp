// What the client adds to single transfers: look-ups, redirects, deadlines and whole bodies.

#include <fibloop/http/client.hpp>

#include <arpa/inet.h>
#include <curl/curl.h>

#include <fmt/format.h>

#include <fibloop/async/combinators.hpp>
#include <fibloop/async/coroutine.hpp>
#include <fibloop/http/transfer.hpp>

namespace fibloop::http {
namespace {

using detail::Transfer;
using Place = detail::TransferPool::Place;
using Pool = std::shared_ptr<detail::TransferPool>;

constexpr const char* too_late = "the HTTP response did not come in time";

/// An http or https URL, as libcurl reads it.
class Url {
 public:
  /// Goes to `text`, which may be relative to where it is now.
  void follow(const std::string& text) {
    const CURLUcode code = text.find('\0') != std::string::npos
                               ? CURLUE_MALFORMED_INPUT
                               : ::curl_url_set(parts_.get(), CURLUPART_URL, text.c_str(), 0);
    // The messages leave the URL out, as it may hold a password.
    if (code != CURLUE_OK) {
      throw ClientError(
          fmt::format("not a URL like http://host/path: {}", ::curl_url_strerror(code)));
    }
    const std::string scheme = part(CURLUPART_SCHEME);
    if (scheme != "http" && scheme != "https") {
      throw ClientError(fmt::format("the URL's scheme must be http or https, not {}", scheme));
    }
  }

  std::string text() const { return part(CURLUPART_URL); }
  std::string host() const { return part(CURLUPART_HOST); }
  std::uint16_t port() const { return std::stoi(part(CURLUPART_PORT, CURLU_DEFAULT_PORT)); }
  std::string origin() const {
    return fmt::format("{}://{}:{}", part(CURLUPART_SCHEME), host(), port());
  }
  bool numeric() const {
    in_addr unused{};
    return host().starts_with('[') || ::inet_pton(AF_INET, host().c_str(), &unused) == 1;
  }

 private:
  std::string part(CURLUPart which, unsigned flags = 0) const {
    char* text = nullptr;
    ::curl_url_get(parts_.get(), which, &text, flags);
    const std::unique_ptr<char, void (*)(void*)> owner(text, ::curl_free);
    return text != nullptr ? text : "";
  }

  std::unique_ptr<CURLU, void (*)(CURLU*)> parts_{::curl_url(), ::curl_url_cleanup};
};

/// The host's addresses, in the form that Transfer takes.
Promise<std::string> look_up(const Url& url, const dns::Options& options) {
  return dns::resolve(url.host(), url.port(), options)
      .then([entry = fmt::format("{}:{}", url.host(), url.port())](const auto& addresses) mutable {
        char separator = ':';
        for (const os::Address& address : addresses) {
          const std::string text = address.to_string();
          entry += std::exchange(separator, ',') + text.substr(0, text.rfind(':'));
        }
        return entry;
      });
}

/// The response's head, with a `read` that owns the transfer. `url` must outlive the promise.
Promise<Response> send_once(Pool pool, Place place, std::shared_ptr<ClientRequest> request,
                            const Url& url) {
  std::string addresses;
  while (true) {
    auto transfer = std::make_shared<Transfer>(pool, request, addresses, url.numeric());
    try {
      Response response = co_await transfer->start(place);
      response.read = [transfer, limit = request->limit] {
        return timeout(transfer->read(), limit, too_late);
      };
      co_return response;
    } catch (const Transfer::NeedsAddress&) {
      trace::note("looks up {}", url.host());
    }
    addresses = co_await look_up(url, pool->options().dns);
  }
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
  Url url;
  url.follow(request->url);
  const Place place = pool->take_place();
  for (int redirects = 0;; ++redirects) {
    request->url = url.text();
    Response response = co_await send_once(pool, place, request, url);
    if (most == 0 || !is_redirect(response)) co_return response;
    if (redirects >= most) throw ClientError(fmt::format("more than {} redirects", most));

    const std::string origin = url.origin();
    url.follow(std::string(*response.headers.get("Location")));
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

}  // namespace

Client::Client(ClientOptions options)
    : pool_(std::make_shared<detail::TransferPool>(std::move(options))) {}

Promise<Response> Client::open(ClientRequest request) const {
  const auto shared = std::make_shared<ClientRequest>(std::move(request));
  return timeout(follow_redirects(pool_, shared), shared->limit, too_late);
}

Promise<Response> Client::fetch(ClientRequest request) const {
  const Delay limit = request.limit;
  return timeout(with_whole_body(open(std::move(request)), pool_->options().max_body), limit,
                 too_late);
}

}  // namespace fibloop::http
