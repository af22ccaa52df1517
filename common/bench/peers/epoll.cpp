// The floor: a bare epoll loop with no tasks, and one read and one write for each batch of
// requests. What it costs is what the kernel costs. It computes heavy requests on the loop.

#include <sys/epoll.h>

#include <array>
#include <cerrno>
#include <memory>
#include <vector>

#include "peer.hpp"

class EpollServer {
 public:
  explicit EpollServer(const Options& options) : listener_(options), protocol_(options.protocol) {
    watch(EPOLL_CTL_ADD, listener_.number(), EPOLLIN);
  }

  void run() {
    std::array<epoll_event, 1024> events;
    while (true) {
      const int count = epoll_wait(epoll_.number(), events.data(), events.size(), -1);
      if (count < 0 && errno != EINTR) os::throw_errno("epoll_wait");
      for (int index = 0; index < count; ++index) {
        const int number = events[index].data.fd;
        if (number == listener_.number()) {
          accept_clients();
        } else if (!serve(*clients_[number])) {
          clients_[number].reset();
        }
      }
    }
  }

 private:
  struct Client {
    Socket socket;
    RequestParser parser;
    std::string unsent;
  };

  void accept_clients() {
    watch(EPOLL_CTL_DEL, listener_.number(), 0);  // Its number changes while descriptors are short.
    while (std::optional<Socket> socket = listener_.try_accept()) {
      const int number = socket->number();
      if (number >= std::ssize(clients_)) clients_.resize(number + 1);
      clients_[number] =
          std::make_unique<Client>(Client{std::move(*socket), RequestParser(protocol_)});
      watch(EPOLL_CTL_ADD, number, EPOLLIN);
    }
    watch(EPOLL_CTL_ADD, listener_.number(), EPOLLIN);
  }

  /// Returns whether the connection goes on.
  bool serve(Client& client) try {
    const bool was_blocked = !client.unsent.empty();
    if (!was_blocked) {
      const std::optional<std::string> bytes = client.socket.try_read();
      if (bytes) client.unsent = replies_to(client.parser.feed(*bytes));
    }
    if (!client.unsent.empty()) client.unsent.erase(0, client.socket.try_write(client.unsent));
    const bool blocked = !client.unsent.empty();
    if (blocked != was_blocked) {
      watch(EPOLL_CTL_MOD, client.socket.number(), blocked ? EPOLLOUT : EPOLLIN);
    }
    return blocked || !client.parser.finished();
  } catch (const std::exception& failure) {
    report_failure(failure);
    return false;
  }

  void watch(int operation, int number, std::uint32_t events) {
    epoll_event event{.events = events, .data = {.fd = number}};
    os::checked(epoll_ctl(epoll_.number(), operation, number, &event), "watch a socket");
  }

  os::Descriptor epoll_{os::checked(epoll_create1(EPOLL_CLOEXEC), "create an epoll instance")};
  Listener listener_;
  Protocol protocol_;
  std::vector<std::unique_ptr<Client>> clients_;  // By socket number.
};

int main(int argc, char** argv) {
  CommandLine command_line("Fibonacci over TCP, on a bare epoll loop.");
  return command_line.run(argc, argv, [](const Options& options) { EpollServer(options).run(); });
}
