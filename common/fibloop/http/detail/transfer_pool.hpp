// libcurl's multi interface on our loop: it says which sockets and deadline it waits for, and we
// say when they are due. It also holds what a client's requests share, such as the idle
// connections.
#pragma once

#include <fibloop/async/semaphore.hpp>
#include <fibloop/http/client.hpp>
#include <fibloop/http/detail/address_cache.hpp>
#include <fibloop/http/detail/transfer_route.hpp>
#include <fibloop/http/detail/transfer_sockets.hpp>
#include <fibloop/loop/thread_check.hpp>
#include <fibloop/tls/tls.hpp>

namespace fibloop::http::detail {

class Transfer;

using EasyHandle = std::unique_ptr<void, void (*)(void*)>;

class TransferPool {
 public:
  explicit TransferPool(ClientOptions options);
  ~TransferPool();

  const ClientOptions& options() const { return options_; }
  const Route& route() const { return route_; }
  AddressCache& addresses() { return addresses_; }
  void require_own_thread() const { thread_.require("an HTTP client"); }

  /// Whose certificates https believes. They are read at the first call, which may throw
  /// ClientError.
  const tls::Trust& trust();

  /// A request holds this through its look-ups and redirects, until its response has ended. Throws
  /// ClientError if there are `max_requests` already.
  std::shared_ptr<Permit> admit_request();

  /// A handle with no options set. Making one is slow, so used ones are kept.
  EasyHandle take_handle();
  /// Only for a handle whose transfer succeeded: any other may have some of it left inside.
  void reuse(EasyHandle handle);

  void add(Transfer& transfer);
  void remove(Transfer& transfer);
  /// For libcurl, which would otherwise close a socket that we still watch.
  int close_socket(int socket);

 private:
  int watch(Transfer* transfer, int socket, int events) noexcept;
  void act(int socket, int events);

  ClientOptions options_;
  Route route_;
  ThreadCheck thread_;
  Semaphore requests_;
  AddressCache addresses_;
  std::optional<tls::Trust> trust_;
  std::vector<EasyHandle> spare_handles_;
  std::size_t transfers_ = 0;
  SocketWatchers sockets_{[this](int socket, int events) { act(socket, events); }};
  Handle timer_;
  std::unique_ptr<void, void (*)(void*)> multi_;
};

}  // namespace fibloop::http::detail
