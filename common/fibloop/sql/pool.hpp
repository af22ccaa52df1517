// A database, reached through a pool of connections, and the ways to borrow one: for a statement,
// a transaction or a session.
#pragma once

#include <fibloop/async/promise.hpp>
#include <fibloop/sql/result.hpp>

namespace fibloop::sql {

namespace detail {
struct Database;
struct Scope;
}  // namespace detail

struct Options {
  int connections = 10;                              ///< The most that are open at once.
  std::size_t max_waiting = 4096;                    ///< Callers beyond these get QueueFull.
  Delay wait_limit = std::chrono::seconds(10);       ///< For a connection to come free.
  Delay connect_limit = std::chrono::seconds(5);     ///< To open one.
  Delay statement_limit = std::chrono::seconds(30);  ///< From having one, to the last row.
  std::size_t max_result_bytes = 64 << 20;           ///< Beyond it: std::length_error.
  /// Statements that set up every connection, such as "SET search_path = shop". They run when it
  /// opens, and again after each reset.
  std::vector<std::string> on_connect{};
  /// Says that a pooler such as PgBouncer is in session mode. Behind any other, a session,
  /// `on_connect` and a script on the pool are refused.
  bool pooler_keeps_sessions = false;
};

/// How much a transaction is shielded from others that run at the same time, in rising order.
enum class Isolation { read_uncommitted, read_committed, repeatable_read, serializable };

/// The text of one statement, with a `?` for each parameter.
struct Statement {
  enum class Kind { one_shot, prepared, script };

  Statement(std::string sql, Kind how = Kind::one_shot) : text(std::move(sql)), kind(how) {}
  Statement(const char* sql) : text(sql) {}

  std::string text;
  Kind kind = Kind::one_shot;
};

/// A statement that a session or a transaction prepares when it first runs it, and then keeps. The
/// server need not read it again.
inline Statement prepared(std::string text) { return {std::move(text), Statement::Kind::prepared}; }

namespace detail {
struct Request {
  Statement statement;
  std::vector<Value> parameters{};
};
}  // namespace detail

/// What a Pool, a Session and a Transaction share. Parameters travel apart from the text, so they
/// need no quoting. Each acts as its literal would.
///
/// Cancelling a promise, or a `timeout` around it, stops the statement on the server before the
/// promise settles. The statement may have taken effect just before.
class Queries {
 public:
  template <std::convertible_to<Value>... Parameters>
  Promise<Result> query(Statement statement, Parameters&&... parameters) const {
    std::vector<Value> values;
    values.reserve(sizeof...(parameters));
    (values.emplace_back(std::forward<Parameters>(parameters)), ...);
    return query_with(std::move(statement), std::move(values));
  }

  /// Like `query`, but it gives only the number of affected rows.
  template <std::convertible_to<Value>... Parameters>
  Promise<std::uint64_t> execute(Statement statement, Parameters&&... parameters) const {
    return query(std::move(statement), std::forward<Parameters>(parameters)...)
        .then([](const Result& result) { return result.affected_rows; });
  }

  /// For a number of parameters that is only known at run time.
  Promise<Result> query_with(Statement statement, std::vector<Value> parameters) const {
    return run({std::move(statement), std::move(parameters)});
  }

  /// Runs statements that have semicolons between them, up to the first that fails. The text goes
  /// to the server as it is, so it has no parameters. Any rows are dropped.
  Promise<> execute_script(std::string text) const {
    if (text.starts_with("\xEF\xBB\xBF")) text.erase(0, 3);  // An editor's byte order mark.
    return run({{std::move(text), Statement::Kind::script}}).then([](const Result& /*none*/) {});
  }

 protected:
  ~Queries() = default;

 private:
  virtual Promise<Result> run(detail::Request request) const = 0;
};

/// Its statements run in order, on one connection. Once one has failed or been cancelled, it is
/// rolled back, and all later ones and `commit` fail. Copies refer to the same transaction, which
/// is rolled back if the last one goes without a commit.
class Transaction final : public Queries {
 public:
  explicit Transaction(std::shared_ptr<detail::Scope> scope) : scope_(std::move(scope)) {}

  /// Begins a transaction inside this one, which can fail or be rolled back by itself. Its `commit`
  /// makes its work a part of this one. Until it has ended, failed or been dropped, statements
  /// belong on it: one on this transaction is a std::logic_error.
  Promise<Transaction> savepoint() const;

  /// Each takes its turn after the statements so far.
  Promise<> commit() const;
  Promise<> rollback() const;

 private:
  Promise<Result> run(detail::Request request) const override;

  std::shared_ptr<detail::Scope> scope_;
};

/// One connection, which keeps its settings, temporary tables, locks and prepared statements. Its
/// statements run in order, and each succeeds or fails by itself. Copies refer to the same session,
/// which is closed when the last one goes.
class Session final : public Queries {
 public:
  explicit Session(std::shared_ptr<detail::Scope> scope) : scope_(std::move(scope)) {}

  /// As Pool::begin. Until the transaction has ended, failed or been dropped, statements belong on
  /// it: one on this session is a std::logic_error.
  Promise<Transaction> begin(std::optional<Isolation> isolation = std::nullopt) const;

  /// After the statements so far, resets the connection and gives it back.
  Promise<> close() const;

 private:
  Promise<Result> run(detail::Request request) const override;

  std::shared_ptr<detail::Scope> scope_;
};

/// Connects when there is need, and again after a connection has been lost. Copies share their
/// connections, which close when the last copy and its work are gone.
/// It belongs to the thread that made it, and throws std::logic_error on any other.
///
/// A statement, a transaction and a session each borrow a connection. Every borrow ends with a
/// reset, so nothing but what it wrote to the database reaches the next.
class Pool final : public Queries {
 public:
  /// `url` is postgres://USER:PASSWORD@HOST:PORT/DATABASE, or the same with mysql:// or mariadb://.
  /// Throws std::invalid_argument if it is malformed, or if its driver was not built.
  explicit Pool(std::string_view url, const Options& options = {});

  /// The level holds for this transaction alone. With none, the server's default does.
  Promise<Transaction> begin(std::optional<Isolation> isolation = std::nullopt) const;

  Promise<Session> session() const;

  /// From now on, new borrows reject with PoolClosed. Those that run or wait go on.
  /// It resolves when they have ended and every connection has been closed, or rejects with
  /// TimedOut after the statement_limit. Cancelling it only ends the wait. It may be repeated.
  Promise<> close() const;

 private:
  Promise<Result> run(detail::Request request) const override;

  std::shared_ptr<detail::Database> database_;
};

}  // namespace fibloop::sql
