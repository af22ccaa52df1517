// One request and its response on libcurl, with no redirects and no deadline.
#pragma once

#include <curl/curl.h>

#include <array>

#include <fibloop/async/operation_queue.hpp>
#include <fibloop/http/detail/transfer_inflater.hpp>
#include <fibloop/http/detail/transfer_pool.hpp>
#include <fibloop/http/detail/url.hpp>
#include <fibloop/io/detail/send_buffer.hpp>

namespace fibloop::http::detail {

bool is_redirect(const Response& response);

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
  struct UnknownEncoding : ClientError {
    UnknownEncoding()
        : ClientError(
              "the response has a Content-Encoding that was not asked for: "
              "set Accept-Encoding to get its bytes as they are") {}
  };
  enum class Body : std::uint8_t { whole, streamed };

  Transfer(std::shared_ptr<TransferPool> pool, std::shared_ptr<ClientRequest> request,
           const Url& url);
  ~Transfer();

  /// Gives libcurl addresses for the URL's host, if that is a name.
  void use_addresses(const Url& url, const std::vector<std::string>& addresses);
  /// Limits the time for a new connection and its TLS handshake.
  void limit_connecting(Delay limit);

  /// The response with its whole body, or only its head if the body is streamed. It holds the
  /// permit until it has finished.
  Promise<Response> start(std::shared_ptr<Permit> permit, Body body);
  /// The next piece of a streamed body, or none at its end.
  Operation<std::string> read();
  /// Whether any of the request has gone out.
  bool sent() const { return sent_; }
  /// A number that changes as the server takes the request's body. Nothing once it has all.
  std::optional<std::uint64_t> upload_position() const;

  // For the pool.
  /// Null for a handle of libcurl's own.
  static Transfer* of(void* handle);
  bool connected() const { return connected_; }
  void use_socket(int socket) { socket_ = socket; }
  void* handle() const { return easy_.get(); }
  void finish(CURLcode result);

 private:
  /// How much of an upload is read ahead, so that small pieces can go out in one write.
  static constexpr std::size_t most_unsent = std::size_t{256} * 1024;

  struct FreeList {
    void operator()(curl_slist* list) const { ::curl_slist_free_all(list); }
  };
  using List = std::unique_ptr<curl_slist, FreeList>;

  // In transfer_setup.cpp.
  template <typename Value>
  void set(CURLoption option, Value value);
  template <auto method>
  void set_callback(CURLoption function_option, CURLoption data_option);
  void follow_connections();
  void set_route();
  void set_trust();
  void set_request(const Url& url);
  void set_headers();

  // libcurl calls these.
  std::size_t take_header(std::span<char> bytes);
  std::size_t take_body(std::span<char> bytes);
  std::size_t give_body(std::span<char> room);

  /// False, with the error noted, if the request has gone out once and is not safe to repeat.
  bool check_may_send();
  template <typename Number>
  Number number(CURLINFO which) const;
  void take_head();
  void check_encodings();
  void count_body(std::size_t size);
  void pull_upload();
  void take_upload(Outcome<std::string> piece);
  std::exception_ptr error_for(CURLcode result) const;
  void fail(std::exception_ptr error);
  void stop();
  std::optional<std::string> try_read();
  void unpause();

  std::shared_ptr<TransferPool> pool_;
  std::shared_ptr<ClientRequest> request_;
  std::shared_ptr<Permit> permit_;
  List header_lines_;
  List proxy_header_lines_;
  List addresses_;
  std::array<char, CURL_ERROR_SIZE> explanation_{};
  std::shared_ptr<CURLU> url_;
  EasyHandle easy_;

  Response response_;
  std::size_t head_size_ = 0;
  std::size_t body_size_ = 0;
  Deferred<Response> result_{{"an HTTP response"}};
  OperationQueue readers_{{"an HTTP response's body"}};
  std::optional<Inflater> inflater_;
  std::string received_;
  Promise<> pull_;
  fibloop::detail::SendBuffer unsent_;
  std::exception_ptr error_;
  int socket_ = -1;
  Body body_ = Body::whole;
  bool asked_for_gzip_ = false;
  bool connected_ = false;
  bool sent_ = false;
  bool has_head_ = false;
  bool decompressing_ = false;
  bool upload_ended_ = false;
  bool paused_ = false;
  bool catching_up_ = false;
  bool finished_ = false;
};

}  // namespace fibloop::http::detail
