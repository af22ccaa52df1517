#include <fibloop/io/transport.hpp>

#include <fcntl.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <climits>

#include <fibloop/os/error.hpp>
#include <fibloop/trace/trace.hpp>

namespace fibloop {
namespace {

bool may_block(int descriptor) {
  struct stat status{};
  os::checked(::fstat(descriptor, &status), "inspect a descriptor");
  return !S_ISREG(status.st_mode) && (::fcntl(descriptor, F_GETFL) & O_NONBLOCK) == 0;
}

/// A terminal that says it is writable may have room for only a few bytes. Making the descriptor
/// non-blocking would do that to the shell too, so open the terminal a second time, as libuv does.
os::Descriptor own_copy_if_terminal(os::Descriptor descriptor, os::Direction direction) {
  std::array<char, PATH_MAX> name{};
  int unused = 0;
  const bool is_terminal =
      ::ttyname_r(descriptor.number(), name.data(), name.size()) == 0 &&
      ::ioctl(descriptor.number(), TIOCGPTN, &unused) < 0;  // Not its far side.
  if (!is_terminal || direction == os::Direction::read) return descriptor;
  os::Descriptor copy(::open(name.data(), O_WRONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC));
  return copy ? std::move(copy) : std::move(descriptor);
}

class OneWayTransport final : public Transport {
 public:
  OneWayTransport(os::Descriptor descriptor, os::Direction direction, bool standard)
      : descriptor_(own_copy_if_terminal(std::move(descriptor), direction)),
        direction_(direction),
        blocking_(may_block(number())),
        standard_(standard) {}

  int number() const override { return descriptor_.number(); }
  bool goes(os::Direction direction) const override { return direction == direction_; }
  bool is_standard_output() const override { return standard_ && goes(os::Direction::write); }

  std::optional<std::size_t> try_read(std::span<char> buffer) override {
    if (would_block(POLLIN)) return std::nullopt;
    const ssize_t count = TEMP_FAILURE_RETRY(::read(number(), buffer.data(), buffer.size()));
    if (count < 0 && errno == EAGAIN) return std::nullopt;
    os::checked(count, "read from a pipe, terminal or file");
    trace::note("reads {} bytes from descriptor {}", count, number());
    return count;
  }

  std::size_t try_write(std::string_view bytes) override {
    // A writable pipe promises room for PIPE_BUF bytes; a blocking write of more could wait.
    const std::size_t piece = blocking_ ? PIPE_BUF : bytes.size();
    std::size_t total = 0;
    while (total < bytes.size() && !would_block(POLLOUT)) {
      const ssize_t count = os::write_without_signals(number(), bytes.substr(total, piece));
      if (count < 0 && errno == EAGAIN) break;
      total += os::checked(count, standard_ ? "write to standard output or error"
                                            : "write to a pipe, terminal or file");
    }
    if (total > 0) trace::note("writes {} bytes to descriptor {}", total, number());
    return total;
  }

 private:
  bool would_block(short events) const {
    pollfd request{.fd = number(), .events = events};
    return blocking_ && ::poll(&request, 1, 0) <= 0;
  }

  os::Descriptor descriptor_;
  os::Direction direction_;
  bool blocking_;
  bool standard_;
};

Connection standard_stream(int number, os::Direction direction) {
  const int copy = os::checked(::fcntl(number, F_DUPFD_CLOEXEC, 3), "open a standard stream");
  return std::make_unique<OneWayTransport>(os::Descriptor(copy), direction, /*standard=*/true);
}

}  // namespace

os::Address Transport::peer_address() {
  try {
    return socket() != nullptr ? socket()->peer_address() : os::Address();
  } catch (const std::system_error& /*never_connected*/) {
    return {};
  }
}

std::pair<Connection, Connection> socket_pair() {
  auto [first, second] = os::Socket::pair();
  return {std::make_unique<SocketTransport>(std::move(first)),
          std::make_unique<SocketTransport>(std::move(second))};
}

Connection one_way(os::Descriptor descriptor, os::Direction direction) {
  return std::make_unique<OneWayTransport>(std::move(descriptor), direction, /*standard=*/false);
}

Connection standard_input() { return standard_stream(STDIN_FILENO, os::Direction::read); }
Connection standard_output() { return standard_stream(STDOUT_FILENO, os::Direction::write); }
Connection standard_error() { return standard_stream(STDERR_FILENO, os::Direction::write); }

}  // namespace fibloop
