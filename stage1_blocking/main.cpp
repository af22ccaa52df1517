// Stage 1: accept, read, compute, write.
// The wall: a second client waits until the first one leaves.

#include <service/stage.hpp>

#include "blocking_socket.hpp"

void handle_client(BlockingSocket client, RequestParser parser) {
  while (!parser.finished()) {
    for (const Request& request : parser.feed(client.read())) {
      client.write(reply_to(request));
    }
  }
}

void accept_clients(Listener listener, Protocol protocol) {
  while (true) {
    BlockingSocket client(listener.accept());
    try {
      handle_client(std::move(client), RequestParser(protocol));
    } catch (const std::exception& failure) {
      report_failure(failure);  // It ends this connection, not the server.
    }
  }
}

int main(int argc, char** argv) {
  CommandLine command_line("Stage 1: fibonacci over TCP, one client at a time.");
  return command_line.run(argc, argv, [](const Options& options) {
    Listener listener(options);
    trace::spawned(1);  // There is no scheduler yet: the whole program is one task.
    trace::runs(1);
    accept_clients(std::move(listener), options.protocol);
  });
}
