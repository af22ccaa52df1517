// A message broker. Each line that a client sends goes to all the others, and one that has heard
// nothing for a while gets an empty line. Usage: example_broker PORT [HEARTBEAT_MS]

#include <csignal>
#include <list>

#include <fmt/format.h>

#include <fibloop/io.hpp>
#include <fibloop/os/scope_exit.hpp>

using namespace fibloop;
using namespace std::chrono_literals;

using Outbox = Channel<std::string>;

struct Broker {
  std::list<Outbox> outboxes;
  Delay heartbeat;
};

/// Never waits. If a subscriber's outbox is full, it is sent what is in there and is then closed.
void publish(const Broker& broker, const Outbox& own, const std::string& line) {
  for (const Outbox& outbox : broker.outboxes) {
    if (&outbox != &own && !outbox.try_send(line + '\n')) outbox.close();
  }
}

Promise<> serve(Broker& broker, AsyncSocket client) try {
  const auto outbox = broker.outboxes.emplace(broker.outboxes.end(), 10'000);
  const os::ScopeExit leave([&] { broker.outboxes.erase(outbox); });
  Promise<> quiet = sleep(broker.heartbeat);
  const os::ScopeExit stop_timer([&] { quiet.cancel(); });

  while (true) {
    const auto event = co_await select(client.receive_line(), outbox->receive(), quiet);
    if (const auto* const line = std::get_if<0>(&event)) {
      if (!*line) break;
      publish(broker, *outbox, **line);
      continue;
    }
    const auto* const message = std::get_if<1>(&event);
    if (message != nullptr && !*message) break;
    std::string text = message != nullptr ? **message : "\n";
    co_await timeout(client.send(std::move(text)), 30s);
    quiet.cancel();
    quiet = sleep(broker.heartbeat);
  }
  co_await client.close();
} catch (const std::exception& error) {
  fmt::print(stderr, "dropped {}: {}\n", client.peer_address().to_string(), error.what());
}

void accept_until_sigterm(Broker& broker, TaskGroup& clients, const char* port) {
  Listener listener(port);
  const Promise<> terminated = signalled(SIGTERM);
  fmt::print("listening on {}\n", listener.address().to_string());
  std::fflush(stdout);
  while (true) {
    auto event = await(select(listener.accept(), terminated));
    if (event.index() == 1) break;
    clients.spawn(serve(broker, AsyncSocket(std::get<0>(std::move(event)))));
  }
  for (const Outbox& outbox : broker.outboxes) outbox.close();  // What they hold still goes out.
}

int main(int argc, char** argv) try {
  if (argc < 2) throw std::invalid_argument("give a port, or 0 for a free one");
  Broker broker{.heartbeat = (argc > 2 ? std::stoi(argv[2]) : 5000) * 1ms};
  run(task_group([&](TaskGroup& clients) { accept_until_sigterm(broker, clients, argv[1]); }));
} catch (const std::exception& error) {
  fmt::print(stderr, "error: {}\n", error.what());
  return 1;
}
