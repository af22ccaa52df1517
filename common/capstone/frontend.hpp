// The interface of the capstone's two servers: that of the line protocol, and that of --http.
#pragma once

#include <fibloop/async/promise.hpp>
#include <service/request_parser.hpp>

namespace capstone {

struct FrontendOptions {
  service::Protocol protocol;
  fibloop::Delay idle_timeout = fibloop::Duration::max();
  fibloop::Delay grace{};
};

/// Serves the clients of one listener, for as long as it exists.
class Frontend {
 public:
  virtual ~Frontend() = default;

  /// Stops listening, and closes each connection once it has answered what has arrived there.
  /// Resolves when the last one is gone.
  virtual fibloop::Promise<> drain() = 0;

  /// From `drain` on: whether exiting now could lose a request, or one has been lost. A connection
  /// that has had all its replies, and only waits for the client to close, does not count.
  virtual bool owes_replies() const = 0;
};

}  // namespace capstone
