// Stage 3: tasks say what they wait for, and the scheduler sleeps in select until it happens.
// The wall: only a generator can pause, so every caller up the chain must be a generator too.

#include <service/stage.hpp>

#include "async_socket.hpp"
#include "scheduler.hpp"

using fibloop::from;

Generator<Wait> handle_client(AsyncSocket client, RequestParser parser) {
  while (!parser.finished()) {
    const std::string bytes = co_yield from(client.read());
    for (const Request& request : parser.feed(bytes)) {
      co_yield from(client.write(reply_to(request)));
    }
  }
}

Generator<Wait> accept_clients(Scheduler& scheduler, Listener listener, Protocol protocol) {
  while (true) {
    while (std::optional<Socket> client = listener.try_accept()) {
      scheduler.spawn(handle_client(AsyncSocket(std::move(*client)), RequestParser(protocol)));
    }
    co_yield Wait{Direction::read, listener.number()};
  }
}

int main(int argc, char** argv) {
  CommandLine command_line("Stage 3: fibonacci over TCP, with generators and select.");
  return command_line.run(argc, argv, [](const Options& options) {
    Scheduler scheduler;
    scheduler.spawn(accept_clients(scheduler, Listener(options, FD_SETSIZE), options.protocol));
    scheduler.run();
  });
}
