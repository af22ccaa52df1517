// Stage 9: workers compute while the loop serves, and SIGTERM lets the clients finish.
// The wall: work that has begun cannot be stopped, even when nobody wants it any more.

#include <set>

#include "database.hpp"
#include "settings.hpp"
#include "signals.hpp"
#include "stream.hpp"
#include "thread_pool.hpp"

struct Server {
  Settings settings;
  Promise<> sigterm;
  ThreadPool pool;
  std::set<int> clients{};  // The socket of each connected client.
  bool listening = true;
  Deferred<> finished{};  // Resolved after SIGTERM, by the last client or the grace timer.

  bool is_done() const { return !listening && clients.empty(); }
};

void handle_client(Stream client, RequestParser parser, Server& server) {
  const os::ScopeExit on_leaving([&] {
    server.clients.erase(client.number());
    if (server.is_done()) server.finished.resolve();
  });
  while (!parser.finished()) {
    const std::string bytes = client.read();
    if (bytes.empty() && !server.sigterm.pending()) break;  // Our shutdown may have split a line.
    for (const Request& request : look_up(parser.feed(bytes), server.settings.delay)) {
      const auto compute = [request] { return reply_to(request); };
      if (is_heavy(request)) trace::note("hands fibonacci({}) to a worker", request.n);
      client.write(is_heavy(request) ? await(server.pool.submit(compute)) : compute());
    }
  }
  client.drain();
  // Wait for delivery: after a close, one more request would cause a reset and lose the replies.
  while (!parser.finished() && os::is_delivering(client.number())) await(sleep(10ms));
}

/// Returns after SIGTERM, once no client waits in the backlog. That closes the listener.
void accept_clients(Listener listener, Protocol protocol, Server& server) {
  server.sigterm.on_settled([task = Task::current()] { task->wake(); });
  while (server.sigterm.pending() || listener.full()) {
    wait_for(listener.number(), Direction::read);
    while (std::optional<Socket> client = listener.try_accept()) {
      server.clients.insert(client->number());
      if (!server.sigterm.pending()) shutdown(client->number(), SHUT_RD);
      spawn(Fiber([socket = std::move(*client), protocol, &server]() mutable {
        handle_client(Stream(std::move(socket), server.settings.idle_timeout),
                      RequestParser(protocol), server);
      }));
    }
  }
  server.listening = false;
  if (server.is_done()) server.finished.resolve();
}

void shut_down(Server& server, Duration grace) {
  // Each handler now reads what has arrived, and then the end of input.
  for (const int socket : server.clients) shutdown(socket, SHUT_RD);
  Loop::current().after(grace, [&] { server.finished.resolve(); });
  await(server.finished.promise());
  std::_Exit(server.is_done() ? 0 : 3);  // Destructors would wait for the computations.
}

int main(int argc, char** argv) {
  CommandLine command_line("Stage 9: fibonacci over TCP, with worker threads.");
  Settings settings(command_line);
  int workers = std::max(2, static_cast<int>(std::thread::hardware_concurrency()));
  Duration grace = 5s;
  command_line.add_number("--workers", workers, 1, 1024, "Threads that compute");
  command_line.add_seconds("--grace", grace, "How long SIGTERM waits for the clients");
  return command_line.run(argc, argv, [&](const Options& options) {
    Server server{settings, signalled(SIGTERM), ThreadPool(workers)};
    Listener listener(options);
    spawn(Fiber([&] { accept_clients(std::move(listener), options.protocol, server); }));
    server.sigterm.on_settled([&] { spawn(Fiber([&] { shut_down(server, grace); })); });
    Loop::current().run();
  });
}
