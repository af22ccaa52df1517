// Chapter 0's server. It uses nothing but the kernel's own calls, so any C++ compiler builds it.
// It is naive on purpose: it takes each read for one request, and trusts each write to send all.

#include <arpa/inet.h>
#include <fcntl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <string_view>

/// A system call that fails returns -1, and leaves the reason in errno.
int checked(int result, const char* call) {
  if (result >= 0) return result;
  std::perror(call);
  std::exit(1);
}

int listen_on(int port) {
  const int listener = checked(socket(AF_INET, SOCK_STREAM, 0), "socket");
  const int on = 1;
  checked(setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on), "setsockopt");

  sockaddr_in address{};
  address.sin_family = AF_INET;
  address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
  address.sin_port = htons(port);
  auto* const any_address = reinterpret_cast<sockaddr*>(&address);
  checked(bind(listener, any_address, sizeof address), "bind");
  checked(listen(listener, SOMAXCONN), "listen");

  socklen_t size = sizeof address;
  checked(getsockname(listener, any_address, &size), "getsockname");
  std::printf("listening on 127.0.0.1:%d\n", ntohs(address.sin_port));
  std::fflush(stdout);
  return listener;
}

std::uint64_t fibonacci(long n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }

std::string reply_to(const char* request) {
  char* end = nullptr;
  const long n = std::strtol(request, &end, 10);
  if (end == request || n < 0 || n > 45) return "error: send a number from 0 to 45\n";
  return std::to_string(fibonacci(n)) + '\n';
}

void serve(int client) {
  while (true) {
    std::array<char, 4096> buffer{};
    const ssize_t count = recv(client, buffer.data(), buffer.size() - 1, 0);
    if (count < 0 && errno == EAGAIN) {
      sleep(1);  // Nothing has come yet. Here a better server would serve somebody else.
      continue;
    }
    if (count <= 0) return;  // The client has finished, or the connection has failed.

    const std::string reply = reply_to(buffer.data());
    if (send(client, reply.data(), reply.size(), MSG_NOSIGNAL) < 0) return;
  }
}

int main(int argc, char** argv) {
  int port = 12021;
  bool blocking = true;
  for (int index = 1; index < argc; ++index) {
    const std::string_view option = argv[index];
    if (option == "--non-blocking") {
      blocking = false;
    } else if (option == "--port" && index + 1 < argc) {
      char* end = nullptr;
      const long number = std::strtol(argv[++index], &end, 10);
      port = *end == '\0' && number <= 65535 ? static_cast<int>(number) : -1;
    } else {
      port = -1;
    }
    if (port < 0) {
      std::fputs("usage: raw_server [--port 0..65535] [--non-blocking]\n", stderr);
      return 2;
    }
  }

  const int listener = listen_on(port);
  while (true) {
    const int client = checked(accept(listener, nullptr, nullptr), "accept");
    if (!blocking) checked(fcntl(client, F_SETFL, O_NONBLOCK), "fcntl");
    serve(client);
    close(client);
  }
}
