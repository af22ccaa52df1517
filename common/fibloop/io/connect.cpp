#include <fibloop/io/connect.hpp>

#include <fibloop/async/combinators.hpp>
#include <fibloop/async/coroutine.hpp>
#include <fibloop/async/events.hpp>

namespace fibloop {
namespace {

/// Gives nothing if a Unix listener's backlog is full. TCP would try again by itself.
std::optional<os::Socket> try_start_connect(const os::Address& address) {
  try {
    return os::Socket::start_connect(address);
  } catch (const std::system_error& error) {
    if (address.is_unix() && error.code() == std::errc::resource_unavailable_try_again) return {};
    throw;
  }
}

}  // namespace

Promise<Connection> connect(os::Address address, Delay limit) {
  const std::string operation = "connect to " + address.to_string();
  const TimePoint start = Loop::current().now();
  const auto in_time = [&](Promise<> step) {
    const Duration left = limit.value - (Loop::current().now() - start);
    return timeout(std::move(step), left, operation + ": timed out");
  };

  std::optional<os::Socket> socket = try_start_connect(address);
  while (!socket) {
    co_await in_time(sleep(std::chrono::milliseconds(10)));  // No event says that there is room.
    socket = try_start_connect(address);
  }
  co_await in_time(writable(socket->number()));
  if (const std::error_code error = socket->error()) throw std::system_error(error, operation);
  co_return std::make_unique<SocketTransport>(std::move(*socket));
}

Promise<Connection> connect(std::string address, Delay limit) {
  co_return co_await connect(os::Address::parse(address), limit);
}

}  // namespace fibloop
