#include <fibloop/io/detail/shared_addresses.hpp>

#include <fcntl.h>

#include <fibloop/os/error.hpp>
#include <fibloop/os/socket_file.hpp>

namespace fibloop::detail {
namespace {

using Port = os::Socket::Port;

thread_local SharedAddresses* this_threads_group = nullptr;

/// `[::]` takes IPv4 clients too, so the kernel refuses `0.0.0.0` beside it unless the two share
/// their port. They do if both are this program's.
ServerSocket open_wildcard(const os::Address& address, const Opener& opener) {
  using Key = std::tuple<std::string, int, std::uint16_t>;
  static std::mutex mutex;
  static std::map<Key, std::weak_ptr<const void>> claims;
  const std::lock_guard lock(mutex);
  const auto is_ours = [&](int family) {
    return claims.contains({opener.kind, family, address.port()});
  };
  std::erase_if(claims, [](const auto& entry) { return entry.second.expired(); });

  const bool is_twin = !is_ours(address.family()) && (is_ours(AF_INET) || is_ours(AF_INET6));
  ServerSocket opened{opener.open(address, is_twin ? Port::shared : Port::exclusive),
                      std::make_shared<char>()};
  opened.socket.share_port();
  claims[{opener.kind, address.family(), opened.socket.local_address().port()}] = opened.claim;
  return opened;
}

}  // namespace

ServerSocket open_together(const os::Address& address, const Opener& opener) {
  if (this_threads_group != nullptr) return this_threads_group->open(address, opener);
  return open_alone(address, opener);
}

ServerSocket open_alone(const os::Address& address, const Opener& opener) {
  if (address.host() == "0.0.0.0" || address.host() == "::") return open_wildcard(address, opener);
  return {opener.open(address, Port::exclusive), std::make_shared<os::SocketFile>(address)};
}

void SharedAddresses::join() { this_threads_group = this; }

ServerSocket SharedAddresses::open(const os::Address& address, const Opener& opener) {
  thread_local std::map<std::string, int> times_asked;
  const std::string name = opener.kind + ' ' + address.to_string();
  const Occasion occasion(name, ++times_asked[name]);
  const std::lock_guard lock(mutex_);
  return address.is_ip() ? open_port(occasion, address, opener)
                         : open_path(occasion, address, opener);
}

// Each loop has a socket of its own, and the kernel spreads the clients over them.
ServerSocket SharedAddresses::open_port(const Occasion& occasion, const os::Address& address,
                                        const Opener& opener) {
  if (const auto first = ports_.find(occasion); first != ports_.end()) {
    return {opener.open(first->second, Port::shared)};
  }
  // The first one asks for the port to itself. Otherwise a second copy of the program would take
  // half of the first one's clients, where it should be told that the address is in use.
  ServerSocket opened = open_alone(address, opener);
  opened.socket.share_port();
  ports_.emplace(occasion, opened.socket.local_address());
  return opened;
}

// The kernel cannot do that for a path. So there is one socket, and the quickest loop gets a
// client.
ServerSocket SharedAddresses::open_path(const Occasion& occasion, const os::Address& address,
                                        const Opener& opener) {
  std::shared_ptr<ServerSocket> shared = paths_[occasion].lock();
  if (!shared)
    paths_[occasion] = shared = std::make_shared<ServerSocket>(open_alone(address, opener));
  const int copy = ::fcntl(shared->socket.number(), F_DUPFD_CLOEXEC, 0);
  return {os::Socket(os::Descriptor(os::checked(copy, "duplicate a socket"))), shared};
}

}  // namespace fibloop::detail
