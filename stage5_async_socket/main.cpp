// Stage 5: AsyncSocket hides the suspending, so the handler is stage 1's again.
// The wall: there is still one thread, so one slow fibonacci delays everyone.

#include <memory>

#include <service/stage.hpp>

#include "async_socket.hpp"
#include "poller.hpp"
#include "scheduler.hpp"

void handle_client(AsyncSocket client, RequestParser parser) {
  while (!parser.finished()) {
    for (const Request& request : parser.feed(client.read())) {
      client.write(reply_to(request));
    }
  }
}

void accept_clients(Scheduler& scheduler, Listener listener, Protocol protocol) {
  while (true) {
    while (std::optional<Socket> client = listener.try_accept()) {
      scheduler.spawn(Fiber([socket = std::move(*client), protocol]() mutable {
        handle_client(AsyncSocket(std::move(socket)), RequestParser(protocol));
      }));
    }
    Fiber::suspend({Direction::read, listener.number()});
  }
}

std::unique_ptr<Poller> make_poller(std::string_view name) {
  if (name == "select") return std::make_unique<SelectPoller>();
  return std::make_unique<EpollPoller>();
}

int main(int argc, char** argv) {
  CommandLine command_line("Stage 5: fibonacci over TCP, with fibers behind an AsyncSocket.");
  std::string poller = "epoll";
  command_line.add_choice("--poller", poller, {"select", "epoll"}, "How to wait for sockets");
  return command_line.run(argc, argv, [&](const Options& options) {
    Scheduler scheduler(make_poller(poller));
    Listener listener(options, poller == "select" ? FD_SETSIZE : Listener::no_ceiling);
    scheduler.spawn(
        Fiber([&] { accept_clients(scheduler, std::move(listener), options.protocol); }));
    scheduler.run();
  });
}
