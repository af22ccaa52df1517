// A TCP proxy. A slow upstream slows its client down, and the proxy's memory stays flat.
// Usage: example_proxy PORT UPSTREAM_PORT

#include <csignal>

#include <fmt/format.h>

#include <fibloop/io.hpp>

using namespace fibloop;
using namespace std::chrono_literals;

Promise<> relay(Connection connection, os::Address upstream_address) {
  const auto client = Stream::open(std::move(connection));
  client->require_end();  // If we never reach the upstream, that must not pass for an empty answer.
  try {
    // Meanwhile, the client's first bytes wait in the kernel.
    const auto upstream = Stream::open(co_await connect(upstream_address, 5s));
    pipe(client, upstream);
    pipe(upstream, client);
  } catch (const std::exception& error) {
    fmt::print(stderr, "dropped a client: {}\n", error.what());
  }
}

int main(int argc, char** argv) try {
  if (argc != 3) throw std::invalid_argument("give a port (0 for a free one) and the upstream's");
  const os::Address upstream = os::Address::parse(argv[2]);
  run([&] {
    Listener listener(argv[1]);
    listener.serve([&](Connection connection) { relay(std::move(connection), upstream).detach(); });
    fmt::print("listening on {}\n", listener.address().to_string());
    std::fflush(stdout);
    await(signalled(SIGTERM));
  });
} catch (const std::exception& error) {
  fmt::print(stderr, "error: {}\n", error.what());
  return 1;
}
