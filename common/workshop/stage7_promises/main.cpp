// Stage 7: a promise stands for work that is under way, so a task can start many waits at once.
// The wall: each reply costs a system call, even when a thousand are ready together.

#include "async_socket.hpp"
#include "database.hpp"
#include "settings.hpp"

void handle_client(AsyncSocket client, RequestParser parser, Duration delay) {
  while (!parser.finished()) {
    for (const Request& request : look_up(parser.feed(client.read()), delay)) {
      client.write(reply_to(request));
    }
  }
}

void accept_clients(Listener listener, Protocol protocol, const Settings& settings) {
  while (true) {
    while (std::optional<Socket> client = listener.try_accept()) {
      spawn(Fiber([socket = std::move(*client), protocol, settings]() mutable {
        handle_client(AsyncSocket(std::move(socket), settings.idle_timeout),
                      RequestParser(protocol), settings.delay);
      }));
    }
    wait_for(listener.number(), Direction::read);
  }
}

int main(int argc, char** argv) {
  CommandLine command_line("Stage 7: fibonacci over TCP, with promises.");
  Settings settings(command_line);
  return command_line.run(argc, argv, [&](const Options& options) {
    Loop& loop = Loop::current();
    Listener listener(options);
    spawn(Fiber([&] { accept_clients(std::move(listener), options.protocol, settings); }));
    loop.run();
  });
}
