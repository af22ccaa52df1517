#include <fibloop/http/detail/transfer_pool.hpp>

#include <curl/curl.h>
#include <unistd.h>

#include <fmt/format.h>

#include <fibloop/http/detail/transfer.hpp>
#include <fibloop/tls/detail/error_queue.hpp>

namespace fibloop::http::detail {

// libcurl does not take the errors of a failed or closed TLS connection out of OpenSSL's queue.
using tls::detail::CleanErrorQueue;

TransferPool::TransferPool(ClientOptions options)
    : options_(std::move(options)),
      route_(options_),
      requests_(options_.max_requests),
      addresses_(options_.dns),
      multi_(::curl_multi_init(), [](CURLM* multi) { ::curl_multi_cleanup(multi); }) {
  Headers().add("User-Agent", options_.user_agent);  // It throws for a line break.
  if (!multi_) throw ClientError("cannot set up libcurl");
  const curl_socket_callback on_socket = [](CURL* easy, int socket, int events, void* self, void*) {
    return static_cast<TransferPool*>(self)->watch(Transfer::of(easy), socket, events);
  };
  const curl_multi_timer_callback on_timer = [](CURLM*, long milliseconds, void* self) {
    auto& pool = *static_cast<TransferPool*>(self);
    pool.timer_ = {};
    if (milliseconds < 0 || pool.transfers_ == 0) return 0;
    pool.timer_ = Loop::current().after(std::chrono::milliseconds(milliseconds),
                                        [&pool] { pool.act(CURL_SOCKET_TIMEOUT, 0); });
    return 0;
  };
  const long per_host = options_.max_connections_per_host;
  ::curl_multi_setopt(multi_.get(), CURLMOPT_SOCKETFUNCTION, on_socket);
  ::curl_multi_setopt(multi_.get(), CURLMOPT_SOCKETDATA, this);
  ::curl_multi_setopt(multi_.get(), CURLMOPT_TIMERFUNCTION, on_timer);
  ::curl_multi_setopt(multi_.get(), CURLMOPT_TIMERDATA, this);
  ::curl_multi_setopt(multi_.get(), CURLMOPT_MAX_HOST_CONNECTIONS, per_host);
  ::curl_multi_setopt(multi_.get(), CURLMOPT_MAXCONNECTS, 4 * per_host);
}

// Closing the idle connections calls back, and calls OpenSSL.
TransferPool::~TransferPool() {
  const CleanErrorQueue clean;
  multi_.reset();
}

const tls::Trust& TransferPool::trust() {
  const std::string& file = options_.authority_file;
  try {
    if (!trust_) trust_ = file.empty() ? tls::Trust() : tls::Trust(file);
  } catch (const tls::Error& error) {
    throw ClientError(error.what());
  }
  return *trust_;
}

std::shared_ptr<Permit> TransferPool::admit_request() {
  std::optional<Permit> permit = requests_.try_acquire();
  if (!permit) {
    throw ClientError(fmt::format("{} requests are in flight already", options_.max_requests));
  }
  return std::make_shared<Permit>(std::move(*permit));
}

EasyHandle TransferPool::take_handle() {
  if (spare_handles_.empty()) return {::curl_easy_init(), ::curl_easy_cleanup};
  EasyHandle handle = std::move(spare_handles_.back());
  spare_handles_.pop_back();
  return handle;
}

void TransferPool::reuse(EasyHandle handle) {
  constexpr std::size_t most_spare = 64;
  if (spare_handles_.size() == most_spare) return;
  ::curl_easy_reset(handle.get());
  spare_handles_.push_back(std::move(handle));
}

void TransferPool::add(Transfer& transfer) {
  ++transfers_;
  const CURLMcode code = ::curl_multi_add_handle(multi_.get(), transfer.handle());
  if (code != CURLM_OK) throw ClientError(::curl_multi_strerror(code));
}

void TransferPool::remove(Transfer& transfer) {
  if (--transfers_ == 0) timer_ = {};
  const CleanErrorQueue clean;
  ::curl_multi_remove_handle(multi_.get(), transfer.handle());
}

int TransferPool::close_socket(int socket) {
  sockets_.forget(socket);
  return ::close(socket);
}

int TransferPool::watch(Transfer* transfer, int socket, int events) noexcept {
  if (transfer != nullptr) transfer->use_socket(socket);
  try {
    // libcurl 7.88 closes a socket that is still connecting without a call of `close_socket`.
    const bool may_keep_watchers = transfer != nullptr && transfer->connected();
    if (!may_keep_watchers) sockets_.forget(socket);
    if (may_keep_watchers || events != CURL_POLL_REMOVE) sockets_.watch(socket, events);
  } catch (const std::exception&) {
    report_unobserved(std::current_exception());  // That one transfer runs into its deadline.
  }
  return 0;
}

void TransferPool::act(int socket, int events) {
  const CleanErrorQueue clean;
  int count = 0;
  ::curl_multi_socket_action(multi_.get(), socket, events, &count);
  while (const CURLMsg* const message = ::curl_multi_info_read(multi_.get(), &count)) {
    Transfer::of(message->easy_handle)->finish(message->data.result);
  }
}

}  // namespace fibloop::http::detail
