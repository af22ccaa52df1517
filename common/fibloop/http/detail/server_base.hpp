// How a server ends. The HTTP server and the WebSocket server both do it this way.
#pragma once

#include <memory>

#include <fibloop/async/wait_group.hpp>

namespace fibloop::http::detail {

/// What a server shares with its connections. Those, and the handlers that still unwind, keep it
/// alive after the server has gone.
class ServerBase : public std::enable_shared_from_this<ServerBase> {
 public:
  virtual ~ServerBase() = default;

  /// Resolves when nothing is `unfinished`, or rejects with TimedOut if a client has stalled during
  /// the shutdown. If it is cancelled, it aborts, and settles once the handlers have ended.
  Promise<> wait_for_the_end();
  /// For the server's destructor: aborts, and in a fiber waits until the handlers have ended.
  void destroy();
  /// Call it with each error that ends a connection.
  void note_error(const std::exception_ptr& error);

  ThreadCheck thread;
  WaitGroup unfinished;  ///< Counts connections and handlers, and whatever may yet become one.
  bool shutting_down = false;

 private:
  /// Closes every connection at once, and cancels the handlers.
  virtual void abort() = 0;

  std::size_t stalled_clients_ = 0;
};

}  // namespace fibloop::http::detail
