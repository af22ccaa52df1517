// Accepts clients of the line protocol, and owns their sessions.
#pragma once

#include <capstone/calculator.hpp>
#include <capstone/session.hpp>
#include <fibloop/io/listener.hpp>

namespace capstone {

struct ServerOptions {
  service::Protocol protocol;
  fibloop::Duration idle_timeout{};  ///< Zero for none.
};

class Server {
 public:
  Server(fibloop::Listener listener, Calculator& calculator, const ServerOptions& options);
  ~Server();

  /// Stops listening, and ends each session once it has answered what it has received.
  /// Resolves when the last one is gone.
  fibloop::Promise<> drain();

  // For the sessions.
  Calculator& calculator() { return calculator_; }
  const ServerOptions& options() const { return options_; }
  bool draining() const { return drained_.has_value(); }
  void remove(Session& session);

 private:
  fibloop::Listener listener_;
  Calculator& calculator_;
  ServerOptions options_;
  fibloop::LinkedList<Session> sessions_;  // Owned.
  std::optional<fibloop::Deferred<>> drained_;
};

}  // namespace capstone
