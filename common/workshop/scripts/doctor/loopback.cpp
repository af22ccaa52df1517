// For doctor.sh. With a port, succeeds if that port of 127.0.0.1 is free. Without, succeeds if it
// can listen on some port there and connect to itself.

#include <netinet/in.h>
#include <sys/socket.h>

#include <cstdio>
#include <cstdlib>

void check(int result, const char* call) {
  if (result >= 0) return;
  std::perror(call);
  std::exit(1);
}

int main(int argc, char** argv) {
  sockaddr_in address{};
  address.sin_family = AF_INET;
  address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
  address.sin_port = htons(argc > 1 ? std::atoi(argv[1]) : 0);
  auto* const generic = reinterpret_cast<sockaddr*>(&address);
  socklen_t size = sizeof address;

  const int listener = socket(AF_INET, SOCK_STREAM, 0);
  check(listener, "socket");
  const int on = 1;
  check(setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on), "setsockopt");
  check(bind(listener, generic, size), "bind");
  if (argc > 1) return 0;
  check(listen(listener, 1), "listen");
  check(getsockname(listener, generic, &size), "getsockname");
  check(connect(socket(AF_INET, SOCK_STREAM, 0), generic, size), "connect");
}
