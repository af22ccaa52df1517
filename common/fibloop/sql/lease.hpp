// Borrowing a connection from a pool. Only one that is idle and clean ever goes back.
#pragma once

#include <fibloop/sql/seats.hpp>
#include <fibloop/sql/session.hpp>
#include <fibloop/work/thread_pool.hpp>

namespace fibloop::sql::detail {

/// What the copies of a Pool, and its leases, share.
struct Database {
  Database(Connector open, const Options& chosen);

  Connector connector;
  Options options;
  std::shared_ptr<Seats> seats;
  std::vector<std::unique_ptr<Session>> idle;
  // The client libraries block while they look up a name, read certificates or hash a password,
  // and libmariadb all through a TLS handshake. So connections are opened on other threads.
  ThreadPool threads;
};

/// A seat, and the connection that goes with it. Its methods are for fibers.
class Lease {
 public:
  Lease(std::shared_ptr<Database> database, Seat seat)
      : database_(std::move(database)), seat_(std::move(seat)) {}
  ~Lease();

  /// Takes an idle connection, or opens one.
  void connect();
  /// If either ends in mid-statement, the connection is closed: no one else can get its result.
  Result run(const std::string& text, std::span<const Value> parameters);
  void command(const char* text);

  bool in_transaction() const { return session_ && session_->in_transaction(); }

 private:
  template <typename Step>
  void guarded(Step step);
  template <typename T>
  Promise<T> on_a_thread(Function<T()> work);
  void abandon();

  std::shared_ptr<Database> database_;
  Seat seat_;
  std::unique_ptr<Session> session_;
};

}  // namespace fibloop::sql::detail
