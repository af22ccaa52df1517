// What a server shares with its sessions.
#pragma once

#include <list>

#include <fibloop/http/detail/server_base.hpp>
#include <fibloop/http/server.hpp>

namespace fibloop::http::detail {

class Session;
struct Exchange;

/// A cancelled handler that still unwinds keeps this alive, and with it the handler's captures.
struct ServerState final : ServerBase {
  void add(Connection connection);
  void remove(Session& session);
  /// Moves a session to `endless`, or back.
  void set_aside(Session& session);
  void take_back(Session& session);
  /// A shutdown ends the endless responses last, as they may pass on what other handlers send.
  void end_endless_responses_if_last();
  void cancel_handshakes();
  void abort() override;

  Handler handler;
  ServerOptions options;
  std::list<Listener> listeners;
  std::list<Promise<Connection>> handshakes;
  LinkedList<Session> sessions;              // Owned,
  LinkedList<Session> endless;               // as are these, whose response has an `on_shutdown`.
  std::shared_ptr<Exchange> spare_exchange;  // For the next request, so that it allocates nothing.
};

}  // namespace fibloop::http::detail
