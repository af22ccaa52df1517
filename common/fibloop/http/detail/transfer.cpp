#include <fibloop/http/detail/transfer.hpp>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <fibloop/http/detail/characters.hpp>
#include <fibloop/tls/detail/error_queue.hpp>

namespace fibloop::http::detail {
namespace {

constexpr std::size_t most_unread = std::size_t{64} * 1024;
constexpr std::size_t largest_head = std::size_t{64} * 1024;

/// Whether doing it twice is the same as doing it once (RFC 9110, 9.2.2).
bool is_idempotent(std::string_view method) {
  return method == "GET" || method == "HEAD" || method == "OPTIONS" || method == "PUT" ||
         method == "DELETE";
}

void append(auto& list, const std::string& line) {
  curl_slist* const longer = ::curl_slist_append(list.get(), line.c_str());
  if (longer == nullptr) throw std::bad_alloc();
  if (!list) list.reset(longer);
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
      header_lines_(nullptr, ::curl_slist_free_all),
      addresses_(nullptr, ::curl_slist_free_all),
      easy_(::curl_easy_init(), ::curl_easy_cleanup) {
  set(CURLOPT_ERRORBUFFER, explanation_.data());
  set(CURLOPT_NOSIGNAL, 1L);
  set(CURLOPT_PROXY, "");
  // A paused HTTP/2 stream goes on filling libcurl's memory.
  set(CURLOPT_HTTP_VERSION, long{CURL_HTTP_VERSION_1_1});
  set_callback<&Transfer::take_header>(CURLOPT_HEADERFUNCTION, CURLOPT_HEADERDATA);
  set_callback<&Transfer::take_body>(CURLOPT_WRITEFUNCTION, CURLOPT_WRITEDATA);
  set_callback<&Transfer::give_body>(CURLOPT_READFUNCTION, CURLOPT_READDATA);
  guard_against_repeats();
  if (url.secure()) set_trust();
  set_request(url);
}

Transfer::~Transfer() {
  pool_->remove(*this);
  pull_.cancel();
  head_.promise().cancel();
}

// libcurl starts a request over if a kept connection ends before any response. It calls the first
// of these before it connects, and the second before it sends.
void Transfer::guard_against_repeats() {
  set(CURLOPT_SOCKOPTDATA, this);
  set(
      CURLOPT_SOCKOPTFUNCTION, +[](void* self, curl_socket_t, curlsocktype) {
        return static_cast<Transfer*>(self)->check_may_send() ? CURL_SOCKOPT_OK
                                                              : CURL_SOCKOPT_ERROR;
      });
  set(CURLOPT_PREREQDATA, this);
  set(
      CURLOPT_PREREQFUNCTION, +[](void* self, char*, char*, int, int) {
        auto& transfer = *static_cast<Transfer*>(self);
        if (!transfer.check_may_send()) return CURL_PREREQFUNC_ABORT;
        transfer.sent_ = true;
        return CURL_PREREQFUNC_OK;
      });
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
  set(CURLOPT_URL, url.text().c_str());
  set(CURLOPT_CUSTOMREQUEST, request.method.c_str());
  if (request.method == "HEAD") {
    set(CURLOPT_NOBODY, 1L);
  } else if (request.read) {
    set(CURLOPT_UPLOAD, 1L);
  } else if (!request.body.empty() || request.method.starts_with('P')) {  // POST, PUT or PATCH.
    set(CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(request.body.size()));
    set(CURLOPT_POSTFIELDS, request.body.data());
  }

  // To libcurl "Name:" means "leave out your default", and "Name;" an empty value.
  for (const auto [name, value] : request.headers) {
    // With an Expect of ours, libcurl would answer each 417 by sending the same request again.
    if (is_framing(name) || same_ignoring_case(name, "Expect")) continue;
    const bool blank = value.find_first_not_of(" \t") == std::string_view::npos;
    append(header_lines_, blank ? fmt::format("{};", name) : fmt::format("{}: {}", name, value));
  }
  append(header_lines_, "Expect:");
  if (!request.headers.get("Content-Type")) append(header_lines_, "Content-Type:");
  set(CURLOPT_HTTPHEADER, header_lines_.get());
}

Promise<Response> Transfer::start(std::shared_ptr<Permit> permit) {
  permit_ = std::move(permit);
  pool_->add(*this);
  return head_.promise();
}

Promise<std::string> Transfer::read() {
  pool_->require_own_thread();
  if (!readers_.empty()) throw std::logic_error("two tasks read one body at once");
  Promise<std::string> piece = readers_.wait();
  serve_reader();
  unpause();
  return piece;
}

bool Transfer::check_may_send() {
  if (!sent_ || (is_idempotent(request_->method) && !request_->read)) return true;
  error_ = std::make_exception_ptr(
      ClientError("the connection ended with no response: the request may have taken effect"));
  return false;
}

std::size_t Transfer::take_header(std::span<char> bytes) {
  if (!head_.pending()) return bytes.size();  // A trailer.
  head_size_ += bytes.size();
  if (head_size_ > largest_head) {
    throw ClientError(fmt::format("the response's headers exceed {} bytes", largest_head));
  }
  if (bytes.front() != '\r' && bytes.front() != '\n') return bytes.size();

  long status = 0;
  ::curl_easy_getinfo(handle(), CURLINFO_RESPONSE_CODE, &status);
  if (status < 200) return bytes.size();
  Response response{.status = static_cast<int>(status)};
  curl_header* field = nullptr;
  while ((field = ::curl_easy_nextheader(handle(), CURLH_HEADER, -1, field)) != nullptr) {
    // libcurl 7.88 leaves the line's end in a value that is empty.
    const std::string_view value = field->value;
    try {
      response.headers.add(field->name, value.substr(0, value.find_last_not_of("\r\n") + 1));
    } catch (const std::invalid_argument& error) {
      throw ClientError(fmt::format("bad response: {}", error.what()));
    }
  }
  head_.resolve(std::move(response));
  return bytes.size();
}

std::size_t Transfer::take_body(std::span<char> bytes) {
  if (received_.size() >= most_unread) {
    paused_ = true;
    return CURL_WRITEFUNC_PAUSE;
  }
  received_.append(bytes.data(), bytes.size());
  serve_reader();
  return bytes.size();
}

std::size_t Transfer::give_body(std::span<char> room) {
  if (!unsent_.empty() || upload_ended_) {
    const std::size_t count = unsent_.copy(room.data(), room.size());
    unsent_.remove_prefix(count);
    return count;
  }
  paused_ = true;
  if (pull_.pending()) return CURL_READFUNC_PAUSE;
  // Not from here: the source may be another transfer, and libcurl cannot be entered twice.
  pull_ = resolved()
              .then([request = request_] { return request->read(); })
              .on_settled([weak = weak_from_this(), keep = request_](Outcome<std::string> piece) {
                if (const auto self = weak.lock()) self->take_upload(std::move(piece));
              });
  return CURL_READFUNC_PAUSE;
}

void Transfer::take_upload(Outcome<std::string> piece) {
  pull_ = {};
  if (!piece.ok()) return fail(piece.error);
  unsent_ = piece_ = piece.take();
  upload_ended_ = piece_.empty();
  unpause();
}

void Transfer::unpause() {
  if (finished_ || !std::exchange(paused_, false)) return;
  const tls::detail::CleanErrorQueue clean;
  if (const CURLcode code = ::curl_easy_pause(handle(), CURLPAUSE_CONT)) finish(code);
}

void Transfer::finish(CURLcode result) {
  if (error_) return fail(error_);
  if (result != CURLE_OK || head_.pending()) {
    const char* const general = ::curl_easy_strerror(result);
    const char* const cause = explanation_[0] != '\0' ? explanation_.data() : general;
    // libcurl has no time limit from us but the one on connecting.
    if (!sent_ && (result == CURLE_COULDNT_CONNECT || result == CURLE_OPERATION_TIMEDOUT)) {
      return fail(std::make_exception_ptr(NotConnected(cause)));
    }
    return fail(std::make_exception_ptr(
        ClientError(result != CURLE_OK ? cause : "the response ended in its headers")));
  }
  finished_ = true;
  permit_.reset();
  serve_reader();
}

void Transfer::fail(std::exception_ptr error) {
  if (std::exchange(finished_, true)) return;
  pool_->remove(*this);
  permit_.reset();
  error_ = std::move(error);
  head_.reject(error_);
  serve_reader();
}

void Transfer::serve_reader() {
  if (readers_.empty()) return;
  if (!received_.empty() || (finished_ && !error_)) {
    readers_.resolve_one(std::exchange(received_, {}));
  } else if (finished_) {
    readers_.reject_all(error_);
  }
}

}  // namespace fibloop::http::detail
