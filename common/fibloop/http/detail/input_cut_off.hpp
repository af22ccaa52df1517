// Where a connection's input ends for a server that shuts down.
#pragma once

#include <algorithm>

#include <fibloop/os/kernel_queues.hpp>

namespace fibloop::http::detail {

/// What has reached the kernel when this is made is still served. Later input is not, or a client
/// that keeps sending could put the shutdown off for ever.
class InputCutOff {
 public:
  explicit InputCutOff(int socket) : socket_(socket), left_(in_kernel()) {}

  void note_read(std::size_t size) { left_ -= static_cast<std::ptrdiff_t>(size); }
  /// Whether the next read can give only what came too late.
  bool is_reached() const { return left_ <= 0; }
  /// Whether input that came in time is in the kernel, or among the last `unused` bytes read.
  bool leaves_input(std::size_t unused = 0) const {
    // Over TLS the count includes the encryption's own bytes, so it may be too high.
    return static_cast<std::ptrdiff_t>(unused) + std::min(left_, in_kernel()) > 0;
  }

 private:
  std::ptrdiff_t in_kernel() const {
    return static_cast<std::ptrdiff_t>(os::unread_bytes(socket_));
  }

  int socket_;
  std::ptrdiff_t left_;  // Negative once later input has been read.
};

}  // namespace fibloop::http::detail
