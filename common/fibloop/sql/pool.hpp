// A database, reached through a pool of connections, and transactions on it.
#pragma once

#include <fibloop/async/promise.hpp>
#include <fibloop/sql/result.hpp>

namespace fibloop::sql {

namespace detail {
struct Database;
}

struct Options {
  int connections = 10;                              ///< The most that are open at once.
  std::size_t max_waiting = 4096;                    ///< Callers beyond these get QueueFull.
  Delay wait_limit = std::chrono::seconds(10);       ///< For a connection to come free.
  Delay connect_limit = std::chrono::seconds(5);     ///< To open one.
  Delay statement_limit = std::chrono::seconds(30);  ///< From having one, to the last row.
  std::size_t max_result_bytes = 64 << 20;           ///< Beyond it: std::length_error.
  /// Statements that set up every connection, such as "SET search_path = shop". They run when it
  /// opens, and again whenever it has been cleaned.
  std::vector<std::string> on_connect{};
};

/// How much a transaction is shielded from others that run at the same time, in rising order.
enum class Isolation { read_uncommitted, read_committed, repeatable_read, serializable };

/// What a Pool and a Transaction share. The text holds one statement, with a `?` for each
/// parameter. Parameters travel apart from the text, so they need no quoting.
///
/// Cancelling a promise, or a `timeout` around it, stops the statement on the server before the
/// promise settles. The statement may have taken effect just before.
class Queries {
 public:
  template <std::convertible_to<Value>... Parameters>
  Promise<Result> query(std::string text, Parameters&&... parameters) const {
    std::vector<Value> values;
    values.reserve(sizeof...(parameters));
    (values.emplace_back(std::forward<Parameters>(parameters)), ...);
    return query_with(std::move(text), std::move(values));
  }

  /// The same, for when only the number of affected rows matters.
  template <std::convertible_to<Value>... Parameters>
  Promise<std::uint64_t> execute(std::string text, Parameters&&... parameters) const {
    return query(std::move(text), std::forward<Parameters>(parameters)...)
        .then([](const Result& result) { return result.affected_rows; });
  }

  /// For a number of parameters that is only known at run time.
  virtual Promise<Result> query_with(std::string text, std::vector<Value> parameters) const = 0;

 protected:
  ~Queries() = default;
};

/// Its statements run one after another, on one connection. Once one has failed or been cancelled,
/// so do all later ones and `commit`. Copies refer to the same transaction, which is rolled back
/// if the last one goes without a commit.
class Transaction final : public Queries {
 public:
  Promise<Result> query_with(std::string text, std::vector<Value> parameters) const override;

  /// Begins a transaction inside this one, which can fail or be rolled back by itself. Its `commit`
  /// makes its work a part of this one. Until it has ended, failed or been dropped, statements
  /// belong on it: one on this transaction is a std::logic_error.
  Promise<Transaction> savepoint() const;

  /// Each takes its turn after the statements so far. The outermost gives the connection back.
  Promise<> commit() const;
  Promise<> rollback() const;

 private:
  friend class Pool;
  struct State;

  explicit Transaction(std::shared_ptr<State> state) : state_(std::move(state)) {}

  std::shared_ptr<State> state_;
};

/// Connects when a statement needs it, and again after a connection has been lost. Copies share
/// their connections, which close when the last copy and its statements are gone.
/// It belongs to the thread that made it, and throws std::logic_error on any other.
///
/// Every statement and every transaction starts with a clean session. Only a pool of one connection
/// keeps what its own statements have set.
class Pool final : public Queries {
 public:
  /// `url` is postgres://USER:PASSWORD@HOST:PORT/DATABASE, or the same with mysql:// or mariadb://.
  /// Throws std::invalid_argument if it is malformed, or if its driver was not built.
  explicit Pool(std::string_view url, const Options& options = {});

  Promise<Result> query_with(std::string text, std::vector<Value> parameters) const override;

  /// The level holds for this transaction alone. With none, the server's default does.
  Promise<Transaction> begin(std::optional<Isolation> isolation = std::nullopt) const;

  /// From now on, new statements and transactions reject with PoolClosed. Those that run or wait go
  /// on. It resolves when they have ended and every connection has been closed, or rejects with
  /// TimedOut after the statement_limit. Cancelling it only ends the wait. It may be repeated.
  Promise<> close() const;

 private:
  std::shared_ptr<detail::Database> database_;
};

}  // namespace fibloop::sql
