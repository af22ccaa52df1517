// A write that does not block takes only what fits the kernel's buffer, and calls that success.

#include <string>

#include "trap.hpp"

/// Stands for the client, which gets to read while a server waits. Returns how much it got.
std::size_t let_read(os::Socket& client) {
  std::size_t count = 0;
  while (const auto bytes = client.try_read()) count += bytes->size();
  return count;
}

int main(int argc, char** argv) {
  auto [connection, client] = connected_pair();
  const std::string reply(8'000'000, 'x');
  std::size_t received = 0;

  if (!wants_fix(argc, argv)) {
    os::checked(send(connection.number(), reply.data(), reply.size(), MSG_DONTWAIT), "send");
    received += let_read(client);
  } else {
    for (std::string_view unsent = reply; !unsent.empty();) {
      unsent.remove_prefix(connection.try_write(unsent));
      received += let_read(client);  // Here a task would wait until the socket is writable.
    }
  }
  say(fmt::format("no error, and the client got {} of {} bytes", received, reply.size()));
}
