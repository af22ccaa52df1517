// Boost.Asio: a C++20 coroutine per connection, and a thread pool for heavy requests.

#include <unistd.h>

#include <array>
#include <utility>  // Boost 1.74's awaitable.hpp needs it and does not include it.

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/detached.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/redirect_error.hpp>
#include <boost/asio/thread_pool.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <boost/asio/write.hpp>

#include "peer.hpp"

namespace asio = boost::asio;
using asio::awaitable;
using asio::use_awaitable;
using asio::ip::tcp;

awaitable<std::string> compute(std::span<const Request> requests) {
  co_return replies_to(requests);
}

awaitable<void> handle_client(tcp::socket client, RequestParser parser, asio::thread_pool& pool) {
  std::array<char, 1024> bytes;
  while (!parser.finished()) {
    boost::system::error_code error;
    const std::size_t count = co_await client.async_read_some(
        asio::buffer(bytes), asio::redirect_error(use_awaitable, error));
    if (error && error != asio::error::eof) co_return;
    const std::vector<Request> requests = parser.feed({bytes.data(), count});
    std::string replies;
    if (is_heavy(requests)) {
      replies = co_await asio::co_spawn(pool, compute(requests), use_awaitable);
    } else {
      replies = replies_to(requests);
    }
    co_await asio::async_write(client, asio::buffer(replies), use_awaitable);
  }
}

awaitable<void> accept_clients(tcp::acceptor& acceptor, Protocol protocol,
                               asio::thread_pool& pool) {
  while (true) {
    tcp::socket client = co_await acceptor.async_accept(use_awaitable);
    asio::co_spawn(acceptor.get_executor(),
                   handle_client(std::move(client), RequestParser(protocol), pool), asio::detached);
  }
}

int main(int argc, char** argv) {
  CommandLine command_line("Fibonacci over TCP, on Boost.Asio coroutines.");
  int workers = std::max(1, int(std::thread::hardware_concurrency()));
  command_line.add_number("--workers", workers, 1, 1024, "Threads in the pool");
  return command_line.run(argc, argv, [&](const Options& options) {
    asio::io_context loop(1);  // The hint that one thread runs it.
    asio::thread_pool pool(workers);
    const Socket socket = start_listening(options);
    tcp::acceptor acceptor(loop, socket.local_address().family() == AF_INET ? tcp::v4() : tcp::v6(),
                           dup(socket.number()));
    asio::co_spawn(loop, accept_clients(acceptor, options.protocol, pool),
                   [](const std::exception_ptr& failure) { std::rethrow_exception(failure); });
    loop.run();
  });
}
