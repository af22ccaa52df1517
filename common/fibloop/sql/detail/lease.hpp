// Borrowing a connection from a pool. Only one that is idle and clean ever goes back.
#pragma once

#include <fibloop/async/semaphore.hpp>
#include <fibloop/loop/thread_check.hpp>
#include <fibloop/sql/detail/driver.hpp>

namespace fibloop::sql::detail {

/// What the copies of a Pool, and its leases, share.
struct Database {
  Database(Driver chosen_driver, const Options& chosen_options);

  Driver driver;
  Options options;
  ThreadCheck thread;
  Semaphore permits;  // One for each connection that may be open.
  std::vector<std::unique_ptr<Session>> idle;
  // What a pool of one has done to its session. No cleaning undoes a change of that kind.
  SessionChange kept_change = SessionChange::none;
  bool closed = false;
  ThreadPool threads;  // For what the client libraries can only do by blocking.
};

/// A permit, and the connection that goes with it. Its methods are for fibers. If one of them ends
/// in mid-statement, the connection is closed, so that no one else can get the statement's result.
class Lease : public std::enable_shared_from_this<Lease> {
 public:
  Lease(std::shared_ptr<Database> database, Permit permit)
      : database_(std::move(database)), permit_(std::move(permit)) {}
  /// Gives back a connection that is unused or tidied. Any other is closed, which rolls it back.
  ~Lease();

  /// Takes an idle connection, or opens one.
  void connect();
  Result run(const Statement& statement);
  void begin(std::optional<Isolation> isolation);
  void commit();

  /// A savepoint is known by its depth, which is 1 for the outermost.
  void set_savepoint(std::size_t depth);
  void release_savepoint(std::size_t depth);
  void roll_back_savepoint(std::size_t depth);

  /// Rolls back what is open, and undoes changes to the session. It never throws: if it fails, it
  /// closes the connection.
  void tidy_up();

  bool in_transaction() const { return session_ && session_->in_transaction(); }

 private:
  bool take_idle();
  void open();
  template <typename Step>
  void use(Step step);
  void command(const std::string& text);
  void stop_statement();
  bool is_postgres() const { return database_->driver.dialect == Dialect::postgres; }
  bool needs_cleaning() const { return change_ > database_->kept_change; }

  std::shared_ptr<Database> database_;
  Permit permit_;
  std::unique_ptr<Session> session_;
  SessionChange change_ = SessionChange::none;  // The greatest of this lease's statements.
  bool tidy_ = true;
};

}  // namespace fibloop::sql::detail
