#include <fibloop/os/socket.hpp>

#include <linux/tcp.h>
#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <cerrno>

#include <fibloop/os/error.hpp>
#include <fibloop/os/socket_file.hpp>
#include <fibloop/trace/trace.hpp>

namespace fibloop::os {
namespace {

void enable(const Socket& socket, int level, int option) {
  const int on = 1;
  checked(::setsockopt(socket.number(), level, option, &on, sizeof on), "set a socket option");
}

Socket open_stream(const Address& address) {
  const int type = SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC;
  Socket socket(Descriptor(checked(::socket(address.family(), type, 0), "open a socket")));
  // Otherwise a second small write waits for the first one's acknowledgement, up to 40 ms.
  if (address.is_ip()) enable(socket, IPPROTO_TCP, TCP_NODELAY);
  return socket;
}

std::optional<std::size_t> receive(int socket, std::span<char> buffer, int flags) {
  const ssize_t count = TEMP_FAILURE_RETRY(::recv(socket, buffer.data(), buffer.size(), flags));
  if (count < 0 && errno == EAGAIN) return std::nullopt;
  checked(count, "read from a socket");
  if (count == 0) trace::note("reads the end of input from socket {}", socket);
  if (count > 0) trace::note("reads {} bytes from socket {}", count, socket);
  return count;
}

std::optional<std::string> receive(int socket, int flags) {
  // Not on the stack: a fiber keeps every stack page that it has ever touched.
  thread_local std::array<char, Socket::read_size> buffer;
  const auto count = receive(socket, buffer, flags);
  if (!count) return std::nullopt;
  return std::string(buffer.data(), *count);
}

/// How many bytes a write took, given what the system call returned.
std::size_t count_written(int socket, ssize_t count) {
  if (count < 0 && errno == EAGAIN) return 0;
  checked(count, "write to a socket");
  trace::note("writes {} bytes to socket {}", count, socket);
  return count;
}

std::size_t transmit(int socket, std::string_view bytes, int flags) {
  const ssize_t count =
      TEMP_FAILURE_RETRY(::send(socket, bytes.data(), bytes.size(), flags | MSG_NOSIGNAL));
  return count_written(socket, count);
}

Address query_address(int socket, int (*query)(int, sockaddr*, socklen_t*)) {
  sockaddr_storage storage{};
  socklen_t size = sizeof storage;
  auto* address = reinterpret_cast<sockaddr*>(&storage);
  checked(query(socket, address, &size), "read a socket's address");
  return {*address, size};
}

/// Like getpeername, which forgets the peer once it has reset the connection. SO_PEERNAME does not,
/// but it must be told the address's exact size, and our own address has the same.
int get_peer_name(int socket, sockaddr* address, socklen_t* size) {
  if (::getpeername(socket, address, size) == 0) return 0;
  if (::getsockname(socket, address, size) < 0) return -1;
  return ::getsockopt(socket, SOL_SOCKET, SO_PEERNAME, address, size);
}

}  // namespace

Socket Socket::listen(const Address& address, int backlog, Port port) {
  Socket socket = open_stream(address);
  enable(socket, SOL_SOCKET, SO_REUSEADDR);  // A restart need not wait out TIME_WAIT.
  if (port == Port::shared) socket.share_port();
  const std::string operation = "listen on " + address.to_string();
  bind_socket(socket.number(), address, operation);
  checked(::listen(socket.number(), backlog), operation);
  return socket;
}

Socket Socket::start_connect(const Address& address) {
  Socket socket = open_stream(address);
  const std::string operation = "connect to " + address.to_string();
  if (::connect(socket.number(), address.data(), address.size()) < 0 && errno != EINPROGRESS) {
    throw_errno(operation);
  }
  return socket;
}

std::pair<Socket, Socket> Socket::pair() {
  std::array<int, 2> ends{};
  checked(::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()), "open a socket pair");
  return {Socket(Descriptor(ends[0])), Socket(Descriptor(ends[1]))};
}

void Socket::share_port() { enable(*this, SOL_SOCKET, SO_REUSEPORT); }

std::optional<Socket> Socket::try_accept() {
  Descriptor client(::accept4(number(), nullptr, nullptr, SOCK_CLOEXEC));
  if (client) {
    trace::note("accepts a connection as socket {}", client.number());
    return Socket(std::move(client));
  }
  const std::error_code cause(errno, std::generic_category());
  if (is_exhaustion(cause) || errno == EBADF || errno == EINVAL || errno == ENOTSOCK) {
    throw_errno("accept a connection");
  }
  // Either nobody is waiting, or Linux passed on the error of a connection that has already died.
  return std::nullopt;
}

std::string Socket::read() { return receive(number(), 0).value(); }

std::optional<std::string> Socket::try_read() { return receive(number(), MSG_DONTWAIT); }

std::optional<std::size_t> Socket::try_read(std::span<char> buffer) {
  return receive(number(), buffer, MSG_DONTWAIT);
}

std::size_t Socket::write(std::string_view bytes) { return transmit(number(), bytes, 0); }

std::size_t Socket::try_write(std::string_view bytes) {
  return transmit(number(), bytes, MSG_DONTWAIT);
}

std::size_t Socket::try_write_both(std::string_view first, std::string_view second) {
  std::array parts{iovec{const_cast<char*>(first.data()), first.size()},
                   iovec{const_cast<char*>(second.data()), second.size()}};
  const msghdr message{.msg_iov = parts.data(), .msg_iovlen = parts.size()};
  const ssize_t count =
      TEMP_FAILURE_RETRY(::sendmsg(number(), &message, MSG_DONTWAIT | MSG_NOSIGNAL));
  return count_written(number(), count);
}

void Socket::shutdown_write() { checked(::shutdown(number(), SHUT_WR), "shut down a socket"); }

void Socket::reset_on_close(bool reset) {
  const ::linger option{.l_onoff = reset ? 1 : 0, .l_linger = 0};
  ::setsockopt(number(), SOL_SOCKET, SO_LINGER, &option, sizeof option);
}

std::error_code Socket::error() {
  int code = 0;
  socklen_t size = sizeof code;
  checked(::getsockopt(number(), SOL_SOCKET, SO_ERROR, &code, &size), "read a socket's error");
  return {code, std::generic_category()};
}

Address Socket::local_address() const { return query_address(number(), ::getsockname); }

Address Socket::peer_address() const { return query_address(number(), get_peer_name); }

}  // namespace fibloop::os
