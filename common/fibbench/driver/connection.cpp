#include <fibbench/driver/connection.hpp>

#include <poll.h>

#include <algorithm>
#include <cerrno>
#include <system_error>
#include <vector>

namespace bench {
namespace os = fibloop::os;

bool wait_until_ready(int descriptor, os::Direction direction, Clock::time_point deadline) {
  pollfd request{.fd = descriptor, .events = POLLIN};
  if (direction == os::Direction::write) request.events = POLLOUT;
  while (true) {
    const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - Clock::now());
    const int count = ::poll(&request, 1, std::max(0, static_cast<int>(left.count())));
    if (count >= 0) return count > 0;
    if (errno != EINTR) os::throw_errno("poll");
  }
}

os::Socket reserve_port() {
  const int number = os::checked(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0), "socket");
  os::Socket socket{os::Descriptor(number)};
  set_option(socket, SOL_SOCKET, SO_REUSEADDR, 1);
  const os::Address any_port = os::Address::parse("127.0.0.1:0");
  os::checked(::bind(socket.number(), any_port.data(), any_port.size()), "reserve a port");
  return socket;
}

os::Address free_address() {
  static std::vector<os::Socket> reserved;
  return reserved.emplace_back(reserve_port()).local_address();
}

bool accepts_connections(const os::Address& address) {
  try {
    const Connection connection(address);
    return true;
  } catch (const std::system_error&) {
    return false;
  }
}

Connection::Connection(const os::Address& server, Clock::duration patience)
    : socket_(os::Socket::start_connect(server)) {
  const bool decided =
      wait_until_ready(socket_.number(), os::Direction::write, Clock::now() + patience);
  const auto error = decided ? socket_.error() : std::make_error_code(std::errc::timed_out);
  if (error) throw std::system_error(error, "connect to " + server.to_string());
}

std::size_t Connection::send(std::string_view bytes, Clock::duration patience) {
  const auto deadline = Clock::now() + patience;
  std::size_t sent = socket_.try_write(bytes);
  while (sent < bytes.size() && Clock::now() < deadline &&
         wait_until_ready(socket_.number(), os::Direction::write, deadline)) {
    sent += socket_.try_write(bytes.substr(sent));
  }
  return sent;
}

std::optional<std::string> Connection::read_line(Clock::duration patience) {
  const auto deadline = Clock::now() + patience;
  bool late = false;  // A server that never stops sending must not keep us either.
  while (true) {
    if (const auto length = unread().find('\n'); length != std::string_view::npos) {
      std::string line(unread().substr(0, length));
      consume(length + 1);
      return line;
    }
    if (late || !receive(deadline)) return std::nullopt;
    late = Clock::now() >= deadline;
  }
}

bool Connection::receive(Clock::time_point deadline) {
  if (ended_ || !wait_until_ready(socket_.number(), os::Direction::read, deadline)) return false;
  if (const auto bytes = socket_.try_read()) {
    ended_ = bytes->empty();
    received_.erase(0, std::exchange(consumed_, 0));
    received_ += *bytes;
  }
  return !ended_;
}

void Connection::reset() {
  set_option(socket_, SOL_SOCKET, SO_LINGER, reset_on_close);
  socket_ = os::Socket(os::Descriptor());
}

}  // namespace bench
