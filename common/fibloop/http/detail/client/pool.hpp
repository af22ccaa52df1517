// What the requests of one client share: the limits on their number, and the idle connections.
#pragma once

#include <deque>
#include <map>

#include <fibloop/async/semaphore.hpp>
#include <fibloop/http/detail/client/dialer.hpp>
#include <fibloop/loop/thread_check.hpp>

namespace fibloop::http::detail {

class ConnectionPool {
 public:
  explicit ConnectionPool(ClientOptions options);

  const ClientOptions& options() const { return options_; }
  Dialer& dialer() { return dialer_; }
  void require_own_thread() const { thread_.require("an HTTP client"); }

  /// Throws ClientError if there are `max_requests` already.
  Permit admit_request();

  /// Names the connections that could take a request to this URL.
  const std::string& destination_of(const Url& url) const;
  /// The right to use one connection to there, be it an idle or a new one.
  Operation<Permit> wait_for_turn(const std::string& destination);

  /// The newest idle connection to there that still seems open, or null.
  Connection take_idle(const std::string& destination);
  void keep(std::string destination, Connection connection);

 private:
  /// The loop does not watch it, so it is no reason for the loop to go on.
  struct Idle {
    std::string destination;
    Connection connection;
    TimePoint since;
  };

  ClientOptions options_;
  std::size_t per_host_;
  ThreadCheck thread_;
  Dialer dialer_;
  Semaphore requests_;
  std::map<std::string, Semaphore> turns_;
  std::deque<Idle> idle_;  // The oldest is first.
};

}  // namespace fibloop::http::detail
