// One request and its response on libcurl, with no redirects and no deadline.
#pragma once

#include <array>

#include <fibloop/http/transfer_pool.hpp>

struct curl_slist;

namespace fibloop::http::detail {

/// Destroying it stops the transfer, and closes its connection if the response was not complete.
class Transfer : public std::enable_shared_from_this<Transfer> {
 public:
  /// libcurl has neither a connection to the host nor its address. Its own look-up would run on a
  /// thread, and cancelling would then block until that thread ended.
  struct NeedsAddress : std::exception {};

  /// `addresses` is "HOST:PORT:ADDRESS,..." for a name, or empty. libcurl keeps it for a minute.
  Transfer(std::shared_ptr<TransferPool> pool, std::shared_ptr<ClientRequest> request,
           const std::string& addresses, bool numeric_host);
  ~Transfer();

  /// The status and the headers. It holds the place until it has finished.
  Promise<Response> start(TransferPool::Place place);
  /// The next piece of the body, or none at its end.
  Promise<std::string> read();

  // For the pool.
  void* handle() const { return easy_.get(); }
  void finish(int result);

 private:
  using List = std::unique_ptr<curl_slist, void (*)(curl_slist*)>;

  template <typename Value>
  void set(int option, Value value);
  template <auto method>
  void set_callback(int function_option, int data_option);
  void set_trust();
  void set_request();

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
  TransferPool::Place place_;
  List header_lines_;
  List addresses_;
  std::array<char, 256> explanation_{};
  std::unique_ptr<void, void (*)(void*)> easy_;

  std::size_t head_size_ = 0;
  Deferred<Response> head_;
  std::optional<Deferred<std::string>> reader_;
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
