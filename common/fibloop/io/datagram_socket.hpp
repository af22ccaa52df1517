// A UDP socket, or a Unix one of the same kind: messages that keep their bounds, and may be lost.
#pragma once

#include <fibloop/async/operation.hpp>
#include <fibloop/os/address.hpp>

namespace fibloop {

struct Datagram {
  std::string bytes{};  ///< It may be empty, which is no end of input.
  os::Address sender{};
};

/// Any number of tasks may send and receive, and are served in order. A failure belongs to one
/// call, and the socket goes on. A cancelled call has sent nothing and taken nothing.
class DatagramSocket {
 public:
  /// The most that `receive` takes. Only a Unix socket can be sent more.
  static constexpr std::size_t max_size = 65536;
  /// Sends that may wait for room. One more is rejected with std::length_error.
  static constexpr std::size_t max_waiting_sends = 1024;

  /// Receives at this address from anyone, or throws. It takes the addresses that a Listener does,
  /// and treats a Unix socket's file in the same way.
  static DatagramSocket bind(const os::Address& address);
  static DatagramSocket bind(std::string_view address) { return bind(os::Address::parse(address)); }

  /// Talks to this peer only, from a free port, or throws. Only such a socket learns that nobody
  /// listens there: a later `receive` or `send` rejects with "Connection refused".
  static DatagramSocket connect(const os::Address& peer);
  static DatagramSocket connect(std::string_view peer) { return connect(os::Address::parse(peer)); }

  DatagramSocket(DatagramSocket&&) noexcept;
  DatagramSocket& operator=(DatagramSocket other) noexcept;
  ~DatagramSocket();

  /// Its own, with the real port.
  const os::Address& address() const;

  /// The next datagram, whole. One above `max_size` is dropped, and rejects with std::length_error.
  Operation<Datagram> receive();

  /// Resolves when the kernel has taken the datagram, which does not say that it will arrive. One
  /// that is too large rejects with std::length_error. The bytes need last only for the call.
  Operation<> send_to(std::string_view bytes, const os::Address& receiver);
  /// Like `send_to`, to the peer of a socket from `connect`.
  Operation<> send(std::string_view bytes);

  /// Closes now, and cancels the calls that wait and all later ones. Safe to repeat.
  void close();

 private:
  class State;
  explicit DatagramSocket(std::unique_ptr<State> state);
  State& state() const;

  std::unique_ptr<State> state_;
};

}  // namespace fibloop
