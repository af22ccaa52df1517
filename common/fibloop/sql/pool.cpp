#include <fibloop/sql/pool.hpp>

#include <fibloop/async/combinators.hpp>
#include <fibloop/async/spawn.hpp>
#include <fibloop/sql/detail/borrow.hpp>

namespace fibloop::sql {
namespace {

detail::Driver driver_for(const ServerUrl& url, [[maybe_unused]] const Options& options) {
  if (url.scheme == "postgres" || url.scheme == "postgresql") {
#ifdef FIBLOOP_HAS_POSTGRES
    return detail::postgres_driver(url, options);
#endif
    throw std::invalid_argument("no PostgreSQL driver: install libpq-dev, and build again");
  }
  if (url.scheme == "mysql" || url.scheme == "mariadb") {
#ifdef FIBLOOP_HAS_MARIADB
    return detail::mariadb_driver(url, options);
#endif
    throw std::invalid_argument("no MySQL driver: install libmariadb-dev, and build again");
  }
  throw std::invalid_argument("bad URL: it must start with postgres://, mysql:// or mariadb://");
}

/// Calls `work(lease)` in a fiber, once the pool has a connection to spare. Callers are served in
/// order of arrival. The options bound their queue, and the time that the work may take.
template <typename Work, typename T = std::invoke_result_t<Work&, std::shared_ptr<detail::Lease>>>
Promise<T> with_a_connection(const std::shared_ptr<detail::Database>& database, Work work) {
  database->thread.require("a SQL pool");
  if (database->closed) return rejected<T>(PoolClosed());
  auto start = [database, work = std::move(work)](Permit permit) mutable {
    auto lease = std::make_shared<detail::Lease>(database, std::move(permit));
    auto body = [work = std::move(work), lease = std::move(lease)]() mutable {
      lease->connect();
      return work(std::move(lease));
    };
    return timeout(spawn(std::move(body), "SQL statement"), database->options.statement_limit,
                   detail::outlasted_limit);
  };

  Semaphore& permits = database->permits;
  const Options& options = database->options;
  if (std::optional<Permit> permit = permits.try_acquire()) return start(std::move(*permit));
  if (permits.waiting() >= options.max_waiting) return rejected<T>(QueueFull(options.max_waiting));
  return timeout(permits.acquire(), options.wait_limit,
                 "no connection came free within the wait_limit")
      .then(std::move(start));
}

}  // namespace

Pool::Pool(std::string_view url, const Options& options)
    : database_(std::make_shared<detail::Database>(driver_for(ServerUrl(url), options), options)) {}

Promise<Result> Pool::run(detail::Request request) const {
  // Such a statement would seem to work, and the reset would then undo it.
  if (request.statement.kind != Statement::Kind::script &&
      detail::begins_with(request.statement.text, database_->driver.dialect, {"SET", "USE"})) {
    return rejected<Result>(std::invalid_argument(
        "a pool resets its connection after each statement: run SET and USE on a Pool::session, "
        "or put them in Options::on_connect"));
  }
  return with_a_connection(database_, [request = std::move(request)](const auto& lease) {
    if (request.statement.kind == Statement::Kind::script) lease->require_own_session("a script");
    return lease->run_and_reset(request);
  });
}

Promise<Transaction> Pool::begin(std::optional<Isolation> isolation) const {
  return with_a_connection(database_, [isolation](std::shared_ptr<detail::Lease> lease) {
    lease->run(detail::request_to_begin(isolation, lease->database().driver.dialect));
    return Transaction(detail::Borrow::start(std::move(lease), detail::Level::Kind::transaction));
  });
}

Promise<Session> Pool::session() const {
  return with_a_connection(database_, [](std::shared_ptr<detail::Lease> lease) {
    lease->require_own_session("a session");
    return Session(detail::Borrow::start(std::move(lease), detail::Level::Kind::session));
  });
}

Promise<> Pool::close() const {
  database_->thread.require("a SQL pool");
  database_->closed = true;
  // Permits go out in order of arrival. So whoever gets them all has outlasted all earlier work.
  std::vector<Promise<Permit>> permits(database_->options.connections);
  for (Promise<Permit>& permit : permits) permit = database_->permits.acquire();
  auto disconnect = [database = database_](const std::vector<Permit>& /*all_of_them*/) {
    database->idle.clear();
    return database->threads.shutdown();
  };
  return timeout(
      shield(all(std::move(permits)).then(std::move(disconnect))),
      database_->options.statement_limit,
      "closing the pool outlasted the statement_limit: is a session or a transaction still open?");
}

}  // namespace fibloop::sql
