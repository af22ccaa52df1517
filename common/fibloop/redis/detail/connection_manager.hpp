// Opens a connection when a command needs it, however often it has been lost.
#pragma once

#include <fibloop/redis/detail/server.hpp>
#include <fibloop/redis/detail/wire.hpp>

namespace fibloop::redis::detail {

class ConnectionManager {
 public:
  ConnectionManager(const Server& server, Use use) : server_(server), use_(use) {}
  ConnectionManager(const ConnectionManager&) = delete;
  ConnectionManager& operator=(const ConnectionManager&) = delete;
  ~ConnectionManager();

  /// Takes the Deferred, or throws if the command would break a bound.
  void send(std::string_view bytes, Deferred<Reply>&& reply);

  /// Gives up its connection, with the commands that wait on it. Null if it is not open yet.
  std::unique_ptr<Wire> release() { return std::move(wire_); }

  /// If not, its commands have yet to be sent.
  bool is_open() const { return wire_ != nullptr; }
  const Options& options() const { return server_.options; }

  bool idle() const { return backlog_.empty() && (!wire_ || wire_->waiting() == 0); }

 private:
  struct Unsent {
    std::string bytes;
    Deferred<Reply> reply;
  };

  void open();
  void opened(Outcome<std::unique_ptr<Wire>> wire);
  void drop_blocking_command();

  const Server& server_;
  Use use_;
  std::unique_ptr<Wire> wire_;
  // While it opens. Nothing may go out before the login and the choice of database have succeeded.
  std::vector<Unsent> backlog_;
  std::size_t backlog_bytes_ = 0;
  Promise<> opening_;
  std::shared_ptr<ConnectionManager*> attempt_;  // While it opens: the attempt holds it weakly.
};

}  // namespace fibloop::redis::detail
