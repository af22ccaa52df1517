// The options that tell libcurl where a transfer goes, and what it sends.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <fibloop/http/detail/characters.hpp>
#include <fibloop/http/detail/transfer.hpp>

namespace fibloop::http::detail {
namespace {

void append(auto& list, const std::string& line) {
  curl_slist* const longer = ::curl_slist_append(list.get(), line.c_str());
  if (longer == nullptr) throw std::bad_alloc();
  if (!list) list.reset(longer);
}

bool has_body(const ClientRequest& request) {
  // That of a POST, PUT or PATCH may be empty.
  return request.read || !request.body.empty() || request.method.starts_with('P');
}

/// A range of compressed bytes could not be decoded, HEAD should give the plain
/// length, and a caller who names the encodings wants the bytes as they come.
bool should_ask_for_gzip(const ClientRequest& request) {
  return request.method != "HEAD" && !request.headers.get("Range") &&
         !request.headers.get("Accept-Encoding");
}

}  // namespace

template <typename Value>
void Transfer::set(CURLoption option, Value value) {
  const CURLcode code = ::curl_easy_setopt(handle(), option, value);
  if (code != CURLE_OK) throw ClientError(::curl_easy_strerror(code));
}

template <auto method>
void Transfer::set_callback(CURLoption function_option, CURLoption data_option) {
  set(data_option, this);
  set(
      function_option, +[](char* bytes, std::size_t /*one*/, std::size_t size, void* self) {
        auto& transfer = *static_cast<Transfer*>(self);
        try {
          return (transfer.*method)({bytes, size});
        } catch (const std::exception&) {  // It must not travel through C code.
          transfer.error_ = std::current_exception();
          return std::size_t{CURL_READFUNC_ABORT};
        }
      });
}

Transfer::Transfer(std::shared_ptr<TransferPool> pool, std::shared_ptr<ClientRequest> request,
                   const Url& url)
    : pool_(std::move(pool)),
      request_(std::move(request)),
      url_(url.parts()),
      easy_(pool_->take_handle()),
      response_{.url = url.text()} {
  set(CURLOPT_PRIVATE, this);
  set(CURLOPT_ERRORBUFFER, explanation_.data());
  set(CURLOPT_NOSIGNAL, 1L);
  // A paused HTTP/2 stream goes on filling libcurl's memory.
  set(CURLOPT_HTTP_VERSION, long{CURL_HTTP_VERSION_1_1});
  set_callback<&Transfer::take_header>(CURLOPT_HEADERFUNCTION, CURLOPT_HEADERDATA);
  set_callback<&Transfer::take_body>(CURLOPT_WRITEFUNCTION, CURLOPT_WRITEDATA);
  set_callback<&Transfer::give_body>(CURLOPT_READFUNCTION, CURLOPT_READDATA);
  follow_connections();
  set_route();
  if (url.secure()) set_trust();
  set_request(url);
  set_headers();
}

// libcurl calls the first of these before it connects, and the second before it sends. It comes to
// them a second time if a kept connection ends before any response.
void Transfer::follow_connections() {
  set(CURLOPT_SOCKOPTDATA, this);
  set(
      CURLOPT_SOCKOPTFUNCTION, +[](void* self, curl_socket_t, curlsocktype) {
        auto& transfer = *static_cast<Transfer*>(self);
        transfer.connected_ = false;
        return transfer.check_may_send() ? CURL_SOCKOPT_OK : CURL_SOCKOPT_ERROR;
      });
  set(CURLOPT_PREREQDATA, this);
  set(
      CURLOPT_PREREQFUNCTION, +[](void* self, char*, char*, int, int) {
        auto& transfer = *static_cast<Transfer*>(self);
        if (!transfer.check_may_send()) return CURL_PREREQFUNC_ABORT;
        transfer.connected_ = transfer.sent_ = true;
        return CURL_PREREQFUNC_OK;
      });
  set(CURLOPT_CLOSESOCKETDATA, pool_.get());
  set(
      CURLOPT_CLOSESOCKETFUNCTION, +[](void* pool, curl_socket_t socket) {
        return static_cast<TransferPool*>(pool)->close_socket(socket);
      });
}

void Transfer::set_route() {
  const Route& route = pool_->route();
  // Where either of these is not set, libcurl takes it from the environment.
  set(CURLOPT_PROXY, route.proxy_text.c_str());
  set(CURLOPT_NOPROXY, "");
  if (route.proxy) {
    set(CURLOPT_PROXYPORT, route.proxy_port);
    set(CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L);
  } else if (route.unix_socket.starts_with('@')) {
    set(CURLOPT_ABSTRACT_UNIX_SOCKET, &route.unix_socket[1]);
  } else if (!route.unix_socket.empty()) {
    set(CURLOPT_UNIX_SOCKET_PATH, route.unix_socket.c_str());
  }
}

// libcurl loads no certificates of its own, so that this client believes just what tls::connect
// does.
void Transfer::set_trust() {
  const char* const none = nullptr;
  set(CURLOPT_CAINFO, none);
  set(CURLOPT_CAPATH, none);
  set(CURLOPT_SSL_CTX_DATA, &pool_->trust());
  set(
      CURLOPT_SSL_CTX_FUNCTION, +[](CURL*, void* context, void* trust) {
        const bool applied =
            static_cast<const tls::Trust*>(trust)->apply_to(static_cast<ssl_ctx_st*>(context));
        return applied ? CURLE_OK : CURLE_SSL_CONNECT_ERROR;
      });
}

void Transfer::use_addresses(const Url& url, const std::vector<std::string>& addresses) {
  // With the "+", libcurl forgets them after a minute, so its table does not grow for ever.
  append(addresses_, fmt::format("+{}:{}:{}", url.host(), url.port(), fmt::join(addresses, ",")));
  set(CURLOPT_RESOLVE, addresses_.get());

  // A request can wait longer than that for a connection. libcurl must not look the name up then:
  // it would use a thread, and cancelling would block until that thread ended.
  set(CURLOPT_RESOLVER_START_DATA, this);
  set(
      CURLOPT_RESOLVER_START_FUNCTION, +[](void*, void*, void* self) {
        auto& transfer = *static_cast<Transfer*>(self);
        if (transfer.check_may_send()) {
          transfer.error_ = std::make_exception_ptr(AddressesForgotten());
        }
        return 1;
      });
}

void Transfer::limit_connecting(Delay limit) {
  set(CURLOPT_CONNECTTIMEOUT_MS, static_cast<long>(limit.value / std::chrono::milliseconds(1)));
}

void Transfer::set_request(const Url& url) {
  const ClientRequest& request = *request_;
  if (!token_alphabet.spells(request.method)) {
    throw ClientError(fmt::format("{:?} cannot be a method", request.method));
  }
  set(CURLOPT_CURLU, url_.get());
  set(CURLOPT_URL, url.text().c_str());  // The parts count. This spares libcurl joining them.
  set(CURLOPT_CUSTOMREQUEST, request.method.c_str());
  if (request.method == "HEAD") {
    set(CURLOPT_NOBODY, 1L);
  } else if (request.read) {
    set(CURLOPT_UPLOAD, 1L);
    set(CURLOPT_UPLOAD_BUFFERSIZE, long{most_unsent});
    if (request.length) set(CURLOPT_INFILESIZE_LARGE, static_cast<curl_off_t>(*request.length));
  } else if (has_body(request)) {
    set(CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(request.body.size()));
    set(CURLOPT_POSTFIELDS, request.body.data());
  }
}

void Transfer::set_headers() {
  const ClientRequest& request = *request_;
  const std::string& user_agent = pool_->options().user_agent;
  if (!user_agent.empty()) set(CURLOPT_USERAGENT, user_agent.c_str());
  asked_for_gzip_ = should_ask_for_gzip(request);
  if (asked_for_gzip_) append(header_lines_, "Accept-Encoding: gzip");

  // To libcurl "Name:" means "leave out your default", and "Name;" an empty value.
  for (const auto [name, value] : request.headers) {
    // With an Expect of ours, libcurl would answer each 417 by sending the same request again.
    if (is_framing(name) || same_ignoring_case(name, "Expect")) continue;
    const bool blank = value.find_first_not_of(" \t") == std::string_view::npos;
    // Among the others, it would go through a tunnel to the server.
    const bool for_proxy = pool_->route().proxy && same_ignoring_case(name, "Proxy-Authorization");
    append(for_proxy ? proxy_header_lines_ : header_lines_,
           blank ? fmt::format("{};", name) : fmt::format("{}: {}", name, value));
  }
  if (has_body(request)) {
    append(header_lines_, "Expect:");
    if (!request.headers.get("Content-Type")) append(header_lines_, "Content-Type:");
  }
  set(CURLOPT_PROXYHEADER, proxy_header_lines_.get());
  set(CURLOPT_HTTPHEADER, header_lines_.get());
}

}  // namespace fibloop::http::detail
