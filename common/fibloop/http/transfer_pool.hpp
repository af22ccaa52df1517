// libcurl's multi interface on our loop: it says which sockets and deadline it waits for, and we
// say when they are due. It also holds the idle connections and the addresses of known hosts.
#pragma once

#include <map>

#include <fibloop/http/client.hpp>

namespace fibloop::http::detail {

class Transfer;

class TransferPool : public std::enable_shared_from_this<TransferPool> {
 public:
  explicit TransferPool(ClientOptions options);

  const ClientOptions& options() const { return options_; }

  /// A request counts for as long as a copy of its place exists: through look-ups and redirects.
  using Place = std::shared_ptr<void>;
  /// Throws ClientError if there are `max_requests` already.
  Place take_place();

  void add(Transfer& transfer);
  /// Safe to repeat.
  void remove(Transfer& transfer);

 private:
  int watch(int socket, int events) noexcept;
  void act(int socket, int events);

  ClientOptions options_;
  std::size_t places_taken_ = 0;
  std::map<void*, Transfer*> transfers_;  // By libcurl's handle.
  std::multimap<int, Handle> watchers_;
  Handle timer_;
  std::unique_ptr<void, void (*)(void*)> multi_;  // Last, because destroying it calls back.
};

}  // namespace fibloop::http::detail
