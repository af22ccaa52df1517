// A connection that opens itself when a command needs it, however often it has been lost.
#pragma once

#include <fibloop/io/server_url.hpp>
#include <fibloop/redis/wire.hpp>

namespace fibloop::redis::detail {

struct Server {
  ServerUrl url;
  Options options;

  std::string address() const;
};

class Channel {
 public:
  Channel(const Server& server, Use use) : server_(server), use_(use) {}
  Channel(const Channel&) = delete;
  Channel& operator=(const Channel&) = delete;
  ~Channel();

  /// Takes the Deferred, or throws if the command would break a bound.
  void send(std::string_view bytes, Deferred<Reply>&& reply);

  /// Gives up its connection, with the commands that wait on it. Null if it is not open yet.
  std::unique_ptr<Wire> release() { return std::move(wire_); }

  const Options& options() const { return server_.options; }

  bool idle() const { return backlog_.empty() && (!wire_ || wire_->waiting() == 0); }

 private:
  struct Unsent {
    std::string bytes;
    Deferred<Reply> reply;
  };

  void open();
  void opened(Outcome<std::unique_ptr<Wire>> wire);
  void hang_up();

  const Server& server_;
  Use use_;
  std::unique_ptr<Wire> wire_;
  // While it opens. Nothing may go out before the login and the choice of database have succeeded.
  std::vector<Unsent> backlog_;
  std::size_t backlog_bytes_ = 0;
  Promise<> opening_;
  std::shared_ptr<Channel*> attempt_;  // Dropped to disown an attempt to open.
};

}  // namespace fibloop::redis::detail
