#include <fibloop/sql/pool.hpp>

#include <fibloop/sql/detail/open_transaction.hpp>
#include <fibloop/sql/detail/turns.hpp>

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

/// Throws for a statement that only makes sense if its neighbours get the same session.
void require_self_contained(const detail::Statement& statement) {
  if (statement.change == detail::SessionChange::intended) {
    throw std::invalid_argument(
        "this statement changes its session, but the pool's next statement gets a clean one: put "
        "it in Options::on_connect, in a transaction, or in a pool of one connection");
  }
  if (detail::asks_about_an_earlier_statement(statement.tokens)) {
    throw std::invalid_argument(
        "this statement asks about an earlier one, which in a pool may be another caller's: use "
        "Result::insert_id, Result::affected_rows or RETURNING, or put both in a transaction");
  }
}

/// Runs a statement that is not part of a transaction.
Result run_alone(const std::shared_ptr<detail::Database>& database, Permit permit,
                 const detail::Statement& statement) {
  const bool one_session = database->options.connections == 1;
  if (!one_session) require_self_contained(statement);

  const auto lease = std::make_shared<detail::Lease>(database, std::move(permit));
  lease->connect();
  if (one_session) database->kept_change = std::max(database->kept_change, statement.change);
  Outcome<Result> outcome = outcome_of([&] { return lease->run(statement); });
  const bool left_open = outcome.ok() && lease->in_transaction();
  lease->tidy_up();
  if (left_open) {
    throw std::logic_error("the statement left a transaction open: use Pool::begin for that");
  }
  return outcome.take();
}

/// Calls `work(permit)` in a fiber, once the pool has a connection to spare.
template <typename Work, typename T = std::invoke_result_t<Work&, Permit>>
Promise<T> with_a_connection(detail::Database& database, Work work) {
  database.thread.require("a SQL pool");
  if (database.closed) return rejected<T>(PoolClosed());
  const Options& options = database.options;
  return detail::run_in_turn(database.permits, options.wait_limit, options, std::move(work));
}

}  // namespace

Pool::Pool(std::string_view url, const Options& options)
    : database_(std::make_shared<detail::Database>(driver_for(ServerUrl(url), options), options)) {}

Promise<Result> Pool::query_with(std::string text, std::vector<Value> parameters) const {
  auto work = [database = database_, text = std::move(text),
               parameters = std::move(parameters)](Permit permit) {
    return run_alone(database, std::move(permit), {text, parameters, database->driver.dialect});
  };
  return with_a_connection(*database_, std::move(work));
}

Promise<Transaction> Pool::begin(std::optional<Isolation> isolation) const {
  auto work = [database = database_, isolation](Permit permit) {
    auto lease = std::make_shared<detail::Lease>(database, std::move(permit));
    lease->connect();
    lease->begin(isolation);
    auto open = std::make_shared<detail::OpenTransaction>(*database, std::move(lease));
    return Transaction(std::make_shared<Transaction::State>(open, open->outermost()));
  };
  return with_a_connection(*database_, std::move(work));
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
  return timeout(shield(all(std::move(permits)).then(std::move(disconnect))),
                 database_->options.statement_limit,
                 "closing the pool outlasted the statement_limit: is a transaction still open?");
}

}  // namespace fibloop::sql
