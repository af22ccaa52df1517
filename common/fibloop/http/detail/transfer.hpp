// One request and its response on libcurl, with no redirects and no deadline.
#pragma once

#include <curl/curl.h>

#include <array>

#include <fibloop/async/wait_queue.hpp>
#include <fibloop/http/detail/transfer_pool.hpp>
#include <fibloop/http/detail/url.hpp>

namespace fibloop::http::detail {

/// Destroying it stops the transfer, and closes its connection if the response was not complete.
class Transfer : public std::enable_shared_from_this<Transfer> {
 public:
  /// It could not connect, so nothing has been sent.
  struct NotConnected : ClientError {
    using ClientError::ClientError;
  };
  /// It waited for a free connection for so long that libcurl forgot the addresses it was given.
  struct AddressesForgotten : ClientError {
    AddressesForgotten() : ClientError("libcurl has no address for the host") {}
  };

  Transfer(std::shared_ptr<TransferPool> pool, std::shared_ptr<ClientRequest> request,
           const Url& url);
  ~Transfer();

  /// Gives libcurl addresses for the URL's host, if that is a name.
  void use_addresses(const Url& url, const std::vector<std::string>& addresses);
  /// Limits the time for a new connection and its TLS handshake.
  void limit_connecting(Delay limit);

  /// The status and the headers. It holds the permit until it has finished.
  Promise<Response> start(std::shared_ptr<Permit> permit);
  /// The next piece of the body, or none at its end.
  Promise<std::string> read();

  // For the pool.
  void* handle() const { return easy_.get(); }
  void finish(CURLcode result);

 private:
  using List = std::unique_ptr<curl_slist, void (*)(curl_slist*)>;

  template <typename Value>
  void set(CURLoption option, Value value);
  template <auto method>
  void set_callback(CURLoption function_option, CURLoption data_option);
  void set_trust();
  void set_request(const Url& url);
  void guard_against_repeats();

  // libcurl calls these.
  std::size_t take_header(std::span<char> bytes);
  std::size_t take_body(std::span<char> bytes);
  std::size_t give_body(std::span<char> room);

  /// False, with the error noted, if the request has gone out once and is not safe to repeat.
  bool check_may_send();
  void take_upload(Outcome<std::string> piece);
  void fail(std::exception_ptr error);
  void serve_reader();
  void unpause();

  std::shared_ptr<TransferPool> pool_;
  std::shared_ptr<ClientRequest> request_;
  std::shared_ptr<Permit> permit_;
  List header_lines_;
  List addresses_;
  std::array<char, CURL_ERROR_SIZE> explanation_{};
  std::unique_ptr<void, void (*)(void*)> easy_;

  std::size_t head_size_ = 0;
  Deferred<Response> head_{{"an HTTP response"}};
  WaitQueue<std::string> readers_{{"an HTTP response's body"}};
  std::string received_;
  Promise<> pull_;
  std::string piece_;
  std::string_view unsent_;
  std::exception_ptr error_;
  bool sent_ = false;
  bool upload_ended_ = false;
  bool paused_ = false;
  bool finished_ = false;
};

}  // namespace fibloop::http::detail
