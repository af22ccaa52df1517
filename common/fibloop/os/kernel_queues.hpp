// A look at what the kernel holds for a descriptor, for code that cannot wait for the next poll.
#pragma once

#include <cstddef>
#include <cstdint>

namespace fibloop::os {

/// Whether a read would return at once: with bytes, the end of input or an error.
bool has_input(int descriptor);

/// Bytes that have arrived and have not been read.
std::size_t unread_bytes(int descriptor);

/// Whether the peer has ended its output, even if unread bytes still stand before that end.
bool end_has_arrived(int socket);

/// Whether the connection has been reset, or has failed. Nothing can be sent on it any more.
bool is_broken(int socket);

/// What became of the bytes that were written. A half-close counts as one more.
struct SendQueue {
  std::size_t unsent = 0;          ///< They wait for room at the peer. There can be megabytes.
  std::size_t unacknowledged = 0;  ///< Those, and the ones that are on their way.
  std::uint64_t taken = 0;         ///< All that the peer's machine has ever acknowledged.
};

/// All zero for anything but a TCP socket: there, what was written is with the peer already.
SendQueue send_queue(int descriptor);

/// Whether the kernel is still trying to get written bytes to the peer.
inline bool is_delivering(int socket) {
  return send_queue(socket).unacknowledged > 0 && !is_broken(socket);
}

}  // namespace fibloop::os
