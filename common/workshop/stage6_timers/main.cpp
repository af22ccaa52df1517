// Stage 6: a task can wait for a time, as well as for a socket.
// The wall: it waits for one thing at a time, so the delays of a client's requests add up.

#include "async_socket.hpp"
#include "settings.hpp"

/// Suspends this task for `delay`. Meanwhile the others run.
void sleep(Duration delay) {
  const std::shared_ptr<Task> task = Task::current();
  Loop::current().after(delay, [task] { task->wake(); });
  trace::emit(trace::Kind::waits, task->id(), "{} ms", delay / 1ms);
  Fiber::suspend();
}

void handle_client(AsyncSocket client, RequestParser parser, Duration delay) {
  while (!parser.finished()) {
    for (const Request& request : parser.feed(client.read())) {
      if (delay > 0s) sleep(delay);  // It stands for a query to a database.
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
  CommandLine command_line("Stage 6: fibonacci over TCP, with timers.");
  Settings settings(command_line);
  return command_line.run(argc, argv, [&](const Options& options) {
    Loop& loop = Loop::current();
    Listener listener(options);
    spawn(Fiber([&] { accept_clients(std::move(listener), options.protocol, settings); }));
    loop.run();
  });
}
