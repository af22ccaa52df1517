// libcurl's multi interface on our loop: it says which sockets and deadline it waits for, and we
// say when they are due. It also holds what a client's requests share, such as the idle
// connections.
#pragma once

#include <map>

#include <fibloop/async/semaphore.hpp>
#include <fibloop/http/client.hpp>
#include <fibloop/http/detail/address_cache.hpp>
#include <fibloop/loop/thread_check.hpp>
#include <fibloop/tls/tls.hpp>

namespace fibloop::http::detail {

class Transfer;

class TransferPool {
 public:
  explicit TransferPool(ClientOptions options);
  ~TransferPool();

  const ClientOptions& options() const { return options_; }
  AddressCache& addresses() { return addresses_; }
  void require_own_thread() const { thread_.require("an HTTP client"); }

  /// Whose certificates https believes. They are read at the first call, which may throw
  /// ClientError.
  const tls::Trust& trust();

  /// A request holds this through its look-ups and redirects, until its response has ended. Throws
  /// ClientError if there are `max_requests` already.
  std::shared_ptr<Permit> admit_request();

  void add(Transfer& transfer);
  /// Safe to repeat.
  void remove(Transfer& transfer);

 private:
  int watch(int socket, int events) noexcept;
  void act(int socket, int events);

  ClientOptions options_;
  ThreadCheck thread_;
  Semaphore requests_;
  AddressCache addresses_;
  std::optional<tls::Trust> trust_;
  std::map<void*, Transfer*> transfers_;  // By libcurl's handle.
  std::multimap<int, Handle> watchers_;
  Handle timer_;
  std::unique_ptr<void, void (*)(void*)> multi_;
};

}  // namespace fibloop::http::detail
