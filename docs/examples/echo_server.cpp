// An echo server that honours backpressure: while a client does not read, it is not read from.
// Usage: example_echo_server PORT

#include <csignal>

#include <fmt/format.h>

#include <fibloop/io.hpp>

using namespace fibloop;

/// `pipe(client, client)` does the same. The listeners may hold the stream: closing drops them.
void echo(const std::shared_ptr<Stream>& client) {
  client->on_data([client](std::string_view bytes) {
    if (client->write(bytes) == WriteResult::full) client->pause();
  });
  client->on_drain([client] { client->resume(); });
}

int main(int argc, char** argv) try {
  if (argc != 2) throw std::invalid_argument("give a port, or 0 for a free one");
  run([&] {
    Listener listener(argv[1]);
    listener.serve([](Connection connection) { echo(Stream::open(std::move(connection))); });
    fmt::print("listening on {}\n", listener.address().to_string());
    std::fflush(stdout);
    await(signalled(SIGTERM));
  });
} catch (const std::exception& error) {
  fmt::print(stderr, "error: {}\n", error.what());
  return 1;
}
