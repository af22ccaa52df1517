// The floor: a bare epoll loop with no tasks, and one read and one write for each batch of
// requests. It parses in place and allocates nothing for a request, so what it costs is what the
// kernel costs. It computes heavy requests on the loop.

#include <sys/epoll.h>

#include <array>
#include <cerrno>
#include <charconv>
#include <memory>
#include <vector>

#include <service/fibonacci.hpp>

#include "peer.hpp"

namespace {

/// What has come of a line so far. It knows digits and blanks, and has one error for all else.
struct Line {
  int n = 0;
  bool has_digits = false;
  bool is_bad = false;

  /// Takes one byte. If that ends a request, writes the reply at `out`. Returns the new end.
  char* take(char byte, int max_n, char* out) {
    if (byte >= '0' && byte <= '9') {
      n = std::min(n * 10 + (byte - '0'), max_n + 1);
      has_digits = true;
    } else if (byte == '\n') {
      if (is_bad || n > max_n) {
        out = std::ranges::copy(std::string_view("error: bad request\n"), out).out;
      } else if (has_digits) {
        out = std::to_chars(out, out + longest_reply, service::fibonacci(n)).ptr;
        *out++ = '\n';
      }
      *this = {};
    } else if (byte != ' ' && byte != '\r') {
      is_bad = true;
    }
    return out;
  }

  static constexpr std::size_t longest_reply = 21;
};

class EpollServer {
 public:
  explicit EpollServer(const Options& options)
      : listener_(options), max_n_(options.protocol.max_n) {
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
    Line line;
    bool finished = false;
    std::string unsent;
  };

  void accept_clients() {
    watch(EPOLL_CTL_DEL, listener_.number(), 0);  // Its number changes while descriptors are short.
    while (std::optional<Socket> socket = listener_.try_accept()) {
      const int number = socket->number();
      if (number >= std::ssize(clients_)) clients_.resize(number + 1);
      clients_[number] = std::make_unique<Client>(Client{std::move(*socket)});
      watch(EPOLL_CTL_ADD, number, EPOLLIN);
    }
    watch(EPOLL_CTL_ADD, listener_.number(), EPOLLIN);
  }

  /// Returns whether the connection goes on.
  bool serve(Client& client) try {
    const bool was_blocked = !client.unsent.empty();
    if (was_blocked) {
      client.unsent.erase(0, client.socket.try_write(client.unsent));
    } else if (const std::string_view replies = answer(client); !replies.empty()) {
      const std::size_t sent = client.socket.try_write(replies);
      if (sent < replies.size()) client.unsent = replies.substr(sent);
    }
    const bool blocked = !client.unsent.empty();
    if (blocked != was_blocked) {
      watch(EPOLL_CTL_MOD, client.socket.number(), blocked ? EPOLLOUT : EPOLLIN);
    }
    return blocked || !client.finished;
  } catch (const std::exception& failure) {
    report_failure(failure);
    return false;
  }

  /// The replies to one read.
  std::string_view answer(Client& client) {
    const std::optional<std::size_t> count = client.socket.try_read(input_);
    if (!count) return {};
    client.finished = *count == 0;
    const std::string_view bytes = client.finished ? "\n" : std::string_view(input_.data(), *count);
    char* end = output_.data();
    Line line = client.line;  // A local copy can stay in registers.
    for (const char byte : bytes) end = line.take(byte, max_n_, end);
    client.line = line;
    return {output_.data(), end};
  }

  void watch(int operation, int number, std::uint32_t events) {
    epoll_event event{.events = events, .data = {.fd = number}};
    os::checked(epoll_ctl(epoll_.number(), operation, number, &event), "watch a socket");
  }

  os::Descriptor epoll_{os::checked(epoll_create1(EPOLL_CLOEXEC), "create an epoll instance")};
  Listener listener_;
  int max_n_;
  std::array<char, Socket::read_size> input_;
  std::array<char, Socket::read_size * Line::longest_reply> output_;
  std::vector<std::unique_ptr<Client>> clients_;  // By socket number.
};

}  // namespace

int main(int argc, char** argv) {
  CommandLine command_line("Fibonacci over TCP, on a bare epoll loop.");
  return command_line.run(argc, argv, [](const Options& options) { EpollServer(options).run(); });
}
