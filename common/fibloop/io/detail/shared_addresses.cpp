#include <fibloop/io/detail/shared_addresses.hpp>

#include <fcntl.h>

#include <fibloop/os/error.hpp>
#include <fibloop/os/socket_file.hpp>

namespace fibloop::detail {
namespace {

thread_local SharedAddresses* this_threads_group = nullptr;

}  // namespace

ListeningSocket open_listening_socket(const os::Address& address, int backlog) {
  if (this_threads_group != nullptr) return this_threads_group->listen(address, backlog);
  return {os::Socket::listen(address, backlog), std::make_shared<os::SocketFile>(address)};
}

struct SharedAddresses::UnixSocket {
  UnixSocket(const os::Address& address, int backlog)
      : socket(os::Socket::listen(address, backlog)), file(address) {}

  os::Socket socket;
  os::SocketFile file;
};

void SharedAddresses::join() { this_threads_group = this; }

ListeningSocket SharedAddresses::listen(const os::Address& address, int backlog) {
  thread_local std::map<std::string, int> times_asked;
  const Occasion occasion(address.to_string(), ++times_asked[address.to_string()]);
  const std::lock_guard lock(mutex_);
  return address.is_ip() ? listen_on_port(occasion, address, backlog)
                         : listen_on_path(occasion, address, backlog);
}

// Each loop has a socket of its own, and the kernel spreads the connections over them.
ListeningSocket SharedAddresses::listen_on_port(const Occasion& occasion,
                                                const os::Address& address, int backlog) {
  if (const auto first = ports_.find(occasion); first != ports_.end()) {
    return {os::Socket::listen(first->second, backlog, os::Socket::Port::shared)};
  }
  // The first one asks for the port to itself. Otherwise a second copy of the program would take
  // half of the first one's clients, where it should be told that the address is in use.
  os::Socket socket = os::Socket::listen(address, backlog);
  socket.share_port();
  ports_.emplace(occasion, socket.local_address());
  return {std::move(socket)};
}

// The kernel cannot do that for a path. So there is one socket, and the quickest loop accepts.
ListeningSocket SharedAddresses::listen_on_path(const Occasion& occasion,
                                                const os::Address& address, int backlog) {
  std::shared_ptr<UnixSocket> shared = paths_[occasion].lock();
  if (!shared) paths_[occasion] = shared = std::make_shared<UnixSocket>(address, backlog);
  const int copy = ::fcntl(shared->socket.number(), F_DUPFD_CLOEXEC, 0);
  return {os::Socket(os::Descriptor(os::checked(copy, "duplicate a socket"))), shared};
}

}  // namespace fibloop::detail
