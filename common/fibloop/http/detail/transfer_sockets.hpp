// The loop's watchers for libcurl's sockets.
#pragma once

#include <unordered_map>

#include <fibloop/loop/loop.hpp>

namespace fibloop::http::detail {

/// libcurl stops watching a connection after each response, and starts again with the next request.
/// To save those two system calls, a read watcher stays until it fires unwanted or its socket
/// closes.
class SocketWatchers {
 public:
  /// Gets a socket, and CURL_CSELECT_IN or CURL_CSELECT_OUT.
  using OnReady = Function<void(int, int)>;

  explicit SocketWatchers(OnReady on_ready) : on_ready_(std::move(on_ready)) {}

  /// `events` is one of libcurl's CURL_POLL values.
  void watch(int socket, int events);
  /// Drops the socket's watchers at once. Call it before the socket is closed.
  void forget(int socket) { sockets_.erase(socket); }

 private:
  struct Watchers {
    Handle reader;
    Handle writer;
    bool wants_input = false;
  };

  void handle_input(int socket);

  OnReady on_ready_;
  std::unordered_map<int, Watchers> sockets_;
};

}  // namespace fibloop::http::detail
