// Stage 8: replies gather in a buffer, and one system call sends all that a turn has written.
// The wall: there is still one thread, so one slow fibonacci delays everyone.

#include "database.hpp"
#include "settings.hpp"
#include "stream.hpp"

void handle_client(Stream client, RequestParser parser, Duration delay) {
  while (!parser.finished()) {
    for (const Request& request : look_up(parser.feed(client.read()), delay)) {
      if (is_heavy(request)) client.flush();  // Earlier replies must not wait for this one.
      client.write(reply_to(request));
    }
  }
  client.drain();
}

void accept_clients(Listener listener, Protocol protocol, const Settings& settings) {
  while (true) {
    while (std::optional<Socket> client = listener.try_accept()) {
      spawn(Fiber([socket = std::move(*client), protocol, settings]() mutable {
        handle_client(Stream(std::move(socket), settings.idle_timeout), RequestParser(protocol),
                      settings.delay);
      }));
    }
    wait_for(listener.number(), Direction::read);
  }
}

int main(int argc, char** argv) {
  CommandLine command_line("Stage 8: fibonacci over TCP, with buffered streams.");
  Settings settings(command_line);
  return command_line.run(argc, argv, [&](const Options& options) {
    Loop& loop = Loop::current();
    Listener listener(options);
    spawn(Fiber([&] { accept_clients(std::move(listener), options.protocol, settings); }));
    loop.run();
  });
}
