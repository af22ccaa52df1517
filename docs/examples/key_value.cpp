// A key-value store that takes one command a line: SET KEY VALUE, GET KEY or DEL KEY.
// Usage: example_key_value 7000 unix:/tmp/store.sock    Then: nc localhost 7000, or nc -U PATH

#include <map>
#include <sstream>

#include <fmt/format.h>

#include <fibloop/io.hpp>

using namespace fibloop;

using Store = std::map<std::string, std::string>;  // One thread uses it, so it needs no lock.

std::string execute(const std::string& line, Store& store) {
  std::string command;
  std::string key;
  std::string value;
  std::istringstream words(line);
  std::getline(words >> command >> key >> std::ws, value);
  if (command == "SET" && !value.empty()) {
    store[key] = value;
    return "OK";
  }
  const bool key_only = !key.empty() && value.empty();
  if (command == "GET" && key_only) return store.contains(key) ? "VALUE " + store[key] : "MISSING";
  if (command == "DEL" && key_only) return store.erase(key) > 0 ? "OK" : "MISSING";
  return "ERROR send SET KEY VALUE, GET KEY or DEL KEY";
}

void handle_client(AsyncSocket client, Store& store) {
  try {
    // If the client is cut off in the middle of a command, that half must not be run.
    while (const auto line = client.read_line(4096, LastLine::needs_ending)) {
      client.write(execute(*line, store) + "\n");
    }
  } catch (const std::exception& error) {
    fmt::print(stderr, "dropped {}: {}\n", client.peer_address().to_string(), error.what());
    client.stream().write(fmt::format("ERROR {}\n", error.what()));  // In case it still listens.
  }
}

void serve(const std::vector<std::string>& addresses, Store& store) {
  const Promise<> stopped = race(signalled(SIGINT), signalled(SIGTERM));
  std::vector<Listener> listeners(addresses.begin(), addresses.end());
  for (Listener& listener : listeners) {
    listener.serve([&store](Connection connection) {
      spawn([&store, client = AsyncSocket(std::move(connection))]() mutable {
        handle_client(std::move(client), store);
      }).detach();
    });
    fmt::print("listening on {}\n", listener.address().to_string());
  }
  std::fflush(stdout);
  await(stopped);  // Then the listeners close, which removes a Unix socket's file.
}

int main(int argc, char** argv) try {
  if (argc < 2)
    throw std::invalid_argument("give addresses, such as 7000 and unix:/tmp/store.sock");
  Store store;
  run([&] { serve({argv + 1, argv + argc}, store); });
} catch (const std::exception& error) {
  fmt::print(stderr, "error: {}\n", error.what());
  return 1;
}
