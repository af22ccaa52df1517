// Stage 2: each client is a generator, which yields where stage 1 would block.
// The wall: nobody knows when a socket is ready, so the tasks keep trying and burn a core.

#include <service/stage.hpp>

#include "demo.hpp"
#include "scheduler.hpp"

Generator<> handle_client(Socket client, RequestParser parser) {
  while (!parser.finished()) {
    co_yield {};  // Before every read, so that a client that keeps sending lets others run.
    const std::optional<std::string> bytes = client.try_read();
    if (!bytes) continue;

    for (const Request& request : parser.feed(*bytes)) {
      std::string unsent = reply_to(request);
      while (true) {
        unsent.erase(0, client.try_write(unsent));
        if (unsent.empty()) break;
        co_yield {};
      }
    }
  }
}

Generator<> accept_clients(Scheduler& scheduler, Listener listener, Protocol protocol) {
  while (true) {
    while (std::optional<Socket> client = listener.try_accept()) {
      scheduler.spawn(handle_client(std::move(*client), RequestParser(protocol)));
    }
    co_yield {};
  }
}

int main(int argc, char** argv) {
  CommandLine command_line("Stage 2: fibonacci over TCP, with generators that take turns.");
  bool demo = false;
  command_line.add_flag("--demo", demo, "Run the generator lessons instead of the server");
  return command_line.run(argc, argv, [&](const Options& options) {
    if (demo) {
      run_demo();
      return;
    }
    Scheduler scheduler;
    scheduler.spawn(accept_clients(scheduler, Listener(options), options.protocol));
    scheduler.run();
  });
}
