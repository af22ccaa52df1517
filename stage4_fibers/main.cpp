// Stage 4: each client is a fiber, so plain functions can pause, at any call depth.
// The wall: every I/O call needs a suspend beside it, and select stops at descriptor 1024.

#include <service/stage.hpp>

#include "scheduler.hpp"

// An ordinary function: neither its type nor its callers show that it may pause.
void write_all(Socket& client, std::string_view bytes) {
  while (true) {
    bytes.remove_prefix(client.try_write(bytes));
    if (bytes.empty()) return;
    Fiber::suspend({Direction::write, client.number()});
  }
}

void handle_client(Socket client, RequestParser parser) {
  while (!parser.finished()) {
    Fiber::suspend({Direction::read, client.number()});
    const std::optional<std::string> bytes = client.try_read();
    if (!bytes) continue;  // "Ready" is only a hint.

    for (const Request& request : parser.feed(*bytes)) {
      write_all(client, reply_to(request));
    }
  }
}

void accept_clients(Scheduler& scheduler, Listener listener, Protocol protocol) {
  while (true) {
    while (std::optional<Socket> client = listener.try_accept()) {
      scheduler.spawn(Fiber([socket = std::move(*client), protocol]() mutable {
        handle_client(std::move(socket), RequestParser(protocol));
      }));
    }
    Fiber::suspend({Direction::read, listener.number()});
  }
}

int main(int argc, char** argv) {
  CommandLine command_line("Stage 4: fibonacci over TCP, with fibers and select.");
  return command_line.run(argc, argv, [](const Options& options) {
    Scheduler scheduler;
    Listener listener(options, FD_SETSIZE);
    scheduler.spawn(
        Fiber([&] { accept_clients(scheduler, std::move(listener), options.protocol); }));
    scheduler.run();
  });
}
