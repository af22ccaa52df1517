// Writing to a client that has left kills the whole server, before it can look at the error.

#include <cerrno>
#include <csignal>
#include <cstring>

#include "trap.hpp"

int main(int argc, char** argv) {
  std::signal(SIGPIPE, SIG_DFL);  // The default, in case whatever started us had changed it.
  const os::Socket connection = connected_pair().first;  // The client's end is closed at once.

  say("replying to a client that has left");
  const int flags = wants_fix(argc, argv) ? MSG_NOSIGNAL : 0;
  if (send(connection.number(), "55\n", 3, flags) < 0) {
    say(fmt::format("send failed: {}", std::strerror(errno)));
  }
  say("still serving the others");
}
