// What a server shares with its sessions.
#pragma once

#include <list>

#include <fibloop/async/wait_group.hpp>
#include <fibloop/http/server.hpp>
#include <fibloop/loop/thread_check.hpp>

namespace fibloop::http::detail {

class Session;
struct Exchange;

/// A cancelled handler that still unwinds keeps this alive, and with it the handler's captures.
struct ServerState : std::enable_shared_from_this<ServerState> {
  void add(Connection connection);
  void remove(Session& session);
  void cancel_handshakes();

  Handler handler;
  ServerOptions options;
  ThreadCheck thread;
  std::list<Listener> listeners;
  std::list<Promise<Connection>> handshakes;
  LinkedList<Session> sessions;  // Owned.
  WaitGroup unfinished;          // Counts backlogs, handshakes, sessions and waiting handlers.
  std::shared_ptr<Exchange> spare_exchange;  // For the next request, so that it allocates nothing.
  bool shutting_down = false;
};

}  // namespace fibloop::http::detail
