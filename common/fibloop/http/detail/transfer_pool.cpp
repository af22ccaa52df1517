#include <fibloop/http/detail/transfer_pool.hpp>

#include <curl/curl.h>

#include <fmt/format.h>

#include <fibloop/http/detail/transfer.hpp>
#include <fibloop/tls/detail/error_queue.hpp>

namespace fibloop::http::detail {

// libcurl does not take the errors of a failed or closed TLS connection out of OpenSSL's queue.
using tls::detail::CleanErrorQueue;

TransferPool::TransferPool(ClientOptions options)
    : options_(std::move(options)),
      requests_(options_.max_requests),
      addresses_(options_.dns),
      multi_(::curl_multi_init(), [](CURLM* multi) { ::curl_multi_cleanup(multi); }) {
  if (!multi_) throw ClientError("cannot set up libcurl");
  const curl_socket_callback on_socket = [](CURL*, int socket, int events, void* self, void*) {
    return static_cast<TransferPool*>(self)->watch(socket, events);
  };
  const curl_multi_timer_callback on_timer = [](CURLM*, long milliseconds, void* self) {
    auto& pool = *static_cast<TransferPool*>(self);
    pool.timer_ = {};
    if (milliseconds < 0 || pool.transfers_.empty()) return 0;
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

void TransferPool::add(Transfer& transfer) {
  transfers_[transfer.handle()] = &transfer;
  const CURLMcode code = ::curl_multi_add_handle(multi_.get(), transfer.handle());
  if (code != CURLM_OK) throw ClientError(::curl_multi_strerror(code));
}

void TransferPool::remove(Transfer& transfer) {
  if (transfers_.erase(transfer.handle()) == 0) return;
  const CleanErrorQueue clean;
  ::curl_multi_remove_handle(multi_.get(), transfer.handle());
}

int TransferPool::watch(int socket, int events) noexcept {
  watchers_.erase(socket);
  const auto add_watcher = [&](os::Direction direction, int event) {
    watchers_.emplace(socket, Loop::current().watch(socket, direction,
                                                    [this, socket, event] { act(socket, event); }));
  };
  try {
    if ((events & CURL_POLL_IN) != 0) add_watcher(os::Direction::read, CURL_CSELECT_IN);
    if ((events & CURL_POLL_OUT) != 0) add_watcher(os::Direction::write, CURL_CSELECT_OUT);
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
    Transfer& transfer = *transfers_.at(message->easy_handle);
    const CURLcode result = message->data.result;
    remove(transfer);
    transfer.finish(result);
  }
}

}  // namespace fibloop::http::detail
