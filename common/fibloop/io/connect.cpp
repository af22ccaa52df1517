#include <fibloop/io/connect.hpp>

#include <fibloop/async/combinators.hpp>
#include <fibloop/async/coroutine.hpp>
#include <fibloop/async/events.hpp>

namespace fibloop {

Promise<Connection> connect(os::Address address, Delay limit) {
  os::Socket socket = os::Socket::start_connect(address);
  const std::string operation = "connect to " + address.to_string();
  const Promise<> decided = timeout(writable(socket.number()), limit, operation + ": timed out");
  co_await decided;
  if (const std::error_code error = socket.error()) throw std::system_error(error, operation);
  co_return std::make_unique<SocketTransport>(std::move(socket));
}

}  // namespace fibloop
