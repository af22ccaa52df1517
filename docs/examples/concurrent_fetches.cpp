// Three fetches of 0.2 s each take 0.2 s in all, on one thread, because their waits overlap.

#include <fmt/format.h>

#include <fibloop/io.hpp>

using namespace fibloop;
using namespace std::chrono_literals;

/// The slow server's side of one connection.
Promise<> serve(Connection connection) {
  AsyncSocket client(std::move(connection));
  const std::optional<std::string> name = co_await client.receive_line();
  if (!name) co_return;
  co_await sleep(200ms);
  co_await client.send("the " + *name + " page\n");
}

Promise<std::string> fetch(os::Address address, std::string name) {
  AsyncSocket server(co_await connect(address));
  co_await server.send(name + "\n");
  const std::optional<std::string> page = co_await server.receive_line();
  co_return page.value_or("no answer");
}

void fetch_three() {
  const Loop& loop = Loop::current();
  Listener listener("0");  // A free port on loopback.
  listener.serve([](Connection connection) { serve(std::move(connection)).detach(); });

  const TimePoint start = loop.now();
  std::vector<Promise<std::string>> fetches;
  for (const char* name : {"home", "news", "help"}) {
    fetches.push_back(fetch(listener.address(), name));
  }
  for (const std::string& page : await(all(fetches))) fmt::print("got {}\n", page);
  fmt::print("took {} ms\n", (loop.now() - start) / 1ms);
}

int main() { run(fetch_three); }
