// A plain client connection on which every wait has a deadline. It serves probes and tests, where
// being easy to follow matters more than speed.
#pragma once

#include <sys/socket.h>

#include <chrono>
#include <optional>
#include <string>
#include <string_view>

#include <fibloop/os/error.hpp>
#include <fibloop/os/socket.hpp>

namespace bench {

using Clock = std::chrono::steady_clock;

/// Whether the descriptor became ready before the deadline.
bool wait_until_ready(int descriptor, fibloop::os::Direction direction, Clock::time_point deadline);

template <typename Value>
void set_option(const fibloop::os::Socket& socket, int level, int option, Value value) {
  fibloop::os::checked(::setsockopt(socket.number(), level, option, &value, sizeof value),
                       "set a socket option");
}

/// As SO_LINGER, this makes closing a socket reset its connection.
inline constexpr linger reset_on_close{.l_onoff = 1, .l_linger = 0};

/// A socket on loopback that is bound but does not listen. A server that is told its port can use
/// it, and nobody who asks for a free port gets it.
fibloop::os::Socket reserve_port();

/// An address from `reserve_port`, which stays reserved until this program ends.
fibloop::os::Address free_address();

bool accepts_connections(const fibloop::os::Address& address);

/// A reset or a refusal throws std::system_error.
class Connection {
 public:
  static constexpr std::chrono::seconds default_patience{10};

  explicit Connection(const fibloop::os::Address& server,
                      Clock::duration patience = default_patience);
  explicit Connection(fibloop::os::Socket connected) : socket_(std::move(connected)) {}

  /// Sends as much as the server takes in time, and returns how many bytes that was.
  std::size_t send(std::string_view bytes, Clock::duration patience = default_patience);

  /// The next line without its newline. Nothing if time ran out or the server closed: see `ended`.
  std::optional<std::string> read_line(Clock::duration patience = default_patience);

  /// Adds to `unread` what one read gives. False if nothing came by the deadline, or ever will.
  bool receive(Clock::time_point deadline);
  /// Drops the first `count` bytes of `unread`.
  void consume(std::size_t count) { consumed_ += count; }

  /// Whether the server has closed its side.
  bool ended() const { return ended_; }
  /// The bytes received after the last line returned.
  std::string_view unread() const { return std::string_view(received_).substr(consumed_); }

  /// Says that no more requests will come.
  void half_close() { socket_.shutdown_write(); }
  /// Closes with a reset, as a client that crashes does.
  void reset();

  fibloop::os::Socket& socket() { return socket_; }

 private:
  fibloop::os::Socket socket_;
  std::string received_;
  std::size_t consumed_ = 0;
  bool ended_ = false;
};

}  // namespace bench
