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
  void cancel_handshakes();
  void abort() override;

  Handler handler;
  ServerOptions options;
  std::list<Listener> listeners;
  std::list<Promise<Connection>> handshakes;
  /// Counts the handlers that have not ended, and the sessions that may call or answer another. A
  /// shutdown ends endless responses only after those, as they may pass on what handlers send.
  WaitGroup answering;
  bool ends_endless_responses = false;
  LinkedList<Session> sessions;              // Owned.
  std::shared_ptr<Exchange> spare_exchange;  // For the next request, so that it allocates nothing.
};

}  // namespace fibloop::http::detail
