// Borrowing a connection from a pool. Only one that has been reset ever goes back.
#pragma once

#include <fibloop/async/semaphore.hpp>
#include <fibloop/loop/thread_check.hpp>
#include <fibloop/sql/detail/driver.hpp>

namespace fibloop::sql::detail {

inline constexpr const char* outlasted_limit = "the statement outlasted the statement_limit";

/// What the copies of a Pool, and its leases, share.
struct Database {
  Database(Driver chosen_driver, const Options& chosen_options);

  Driver driver;
  Options options;
  ThreadCheck thread;
  Semaphore permits;  // One for each connection that may be open.
  std::vector<std::unique_ptr<Connection>> idle;
  bool closed = false;
  ThreadPool threads;  // For what the client libraries can only do by blocking.
};

/// A permit, and the connection that goes with it. Its methods are for fibers. If one of them ends
/// in mid-statement, the connection is closed, so that no one else can get the statement's result.
class Lease : public std::enable_shared_from_this<Lease> {
 public:
  Lease(std::shared_ptr<Database> database, Permit permit)
      : database_(std::move(database)), permit_(std::move(permit)) {}
  /// Gives back a connection that is unused or reset. Any other is closed, which rolls it back.
  ~Lease();

  const Database& database() const { return *database_; }
  bool connected() const { return connection_ != nullptr; }
  void require_own_session(std::string_view use) const {
    connection_->require_own_session(database_->options, use, "use a transaction");
  }
  bool in_transaction() const { return connection_ && connection_->in_transaction(); }

  /// Takes an idle connection, or opens one.
  void connect();
  Result run(const Request& request, Then then = Then::more);
  /// As Connection::send_ahead.
  std::size_t send_ahead(std::span<const Request* const> requests, bool as_one);
  /// Runs the lease's last statement. Throws std::logic_error if that leaves a transaction open.
  Result run_and_reset(const Request& request);
  /// Returns whether it rolled a transaction back. If it fails, it only closes the connection.
  bool reset();

 private:
  bool take_idle();
  void open();
  template <typename Call>
  auto use(Call call);
  void stop_statement();

  std::shared_ptr<Database> database_;
  Permit permit_;
  std::unique_ptr<Connection> connection_;
  bool used_ = false;  // Since it was last reset.
};

}  // namespace fibloop::sql::detail
