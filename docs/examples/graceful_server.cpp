// A server that offloads a blocking call, and finishes its work on SIGTERM. A client sends one
// line, the milliseconds for which the call blocks. Usage: example_graceful_server PORT

#include <charconv>

#include <fmt/format.h>

#include <fibloop/fibloop.hpp>

using namespace fibloop;
using namespace std::chrono_literals;

/// Stands for a library that knows nothing of the loop.
std::string blocking_call(unsigned milliseconds) {
  fmt::print(stderr, "blocking for {} ms\n", milliseconds);
  std::this_thread::sleep_for(milliseconds * 1ms);
  return "done\n";
}

/// Runs in a client's fiber.
std::string reply_to(unsigned milliseconds, ThreadPool& pool) {
  // The call cannot be interrupted, and owns all that it uses. So a cancellation abandons it.
  const auto call = [milliseconds] { return blocking_call(milliseconds); };
  return await(pool.submit(call, OnCancel::abandon));
}

void handle_client(AsyncSocket client, ThreadPool& pool) try {
  const std::string line = client.read_line().value_or("");
  unsigned milliseconds = 0;
  const auto [end, error] = std::from_chars(line.data(), line.data() + line.size(), milliseconds);
  const bool valid = error == std::errc() && end == line.data() + line.size();
  client.write(valid ? reply_to(milliseconds, pool) : "error: send a number of milliseconds\n");
} catch (const std::exception& error) {  // Uncaught, it would cancel the whole group.
  fmt::print(stderr, "dropped a client: {}\n", error.what());
}

/// Refuses new clients, and gives the others two seconds. `clients` settles when they have left.
void shut_down(Listener& listener, const Promise<>& clients) {
  listener.close();
  try {
    await(timeout(clients, 2s));
  } catch (const TimedOut&) {
    fmt::print(stderr, "out of time: the remaining clients were dropped\n");
  }
}

void serve(std::string_view port) {
  ThreadPool pool({.workers = 4});
  Listener listener(port);
  const Promise<> clients = task_group([&](TaskGroup& group) {
    while (true) {  // Until closing the listener cancels `accept`.
      AsyncSocket client(await(listener.accept()));
      group.spawn(
          [&, client = std::move(client)]() mutable { handle_client(std::move(client), pool); });
    }
  });
  const Promise<> terminated = signalled(SIGTERM);
  fmt::print("listening on {}\n", listener.address().to_string());
  std::fflush(stdout);
  await(terminated);
  shut_down(listener, clients);
}

int main(int argc, char** argv) try {
  if (argc != 2) throw std::invalid_argument("give a port, or 0 for a free one");
  run([&] { serve(argv[1]); });
} catch (const std::exception& error) {
  fmt::print(stderr, "error: {}\n", error.what());
  return 1;
}
