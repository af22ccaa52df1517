#include <fibloop/sql/detail/lease.hpp>

#include <fibloop/async/combinators.hpp>
#include <fibloop/async/spawn.hpp>

namespace fibloop::sql::detail {
namespace {

constexpr int most_threads = 8;

// How long a cancelled statement's caller waits for the server to confirm that it has stopped. A
// server that has fallen silent never will, and that is just when a deadline matters.
constexpr std::chrono::seconds confirmation_limit{1};

int checked_size(int connections) {
  if (connections < 1) throw std::invalid_argument("a pool needs at least one connection");
  return connections;
}

std::string name_of(Isolation isolation) {
  switch (isolation) {
    case Isolation::read_uncommitted:
      return "READ UNCOMMITTED";
    case Isolation::read_committed:
      return "READ COMMITTED";
    case Isolation::repeatable_read:
      return "REPEATABLE READ";
    case Isolation::serializable:
      return "SERIALIZABLE";
  }
  throw std::invalid_argument("there is no such isolation level");
}

std::string savepoint_at(std::size_t depth) { return "SAVEPOINT fibloop_" + std::to_string(depth); }

/// Starts a fiber that goes on when its caller gives up, for at most `limit`. The promise gives the
/// fiber's error, or null. If the caller is gone by then, the error is of no interest.
Promise<std::exception_ptr> in_background(Callback work, const char* name, Delay limit) {
  return shield(
      timeout(spawn(std::move(work), name), limit).on_settled([](const Outcome<void>& outcome) {
        return outcome.error;
      }));
}

}  // namespace

Database::Database(Driver chosen_driver, const Options& chosen_options)
    : driver(std::move(chosen_driver)),
      options(chosen_options),
      permits(checked_size(options.connections), {"a connection of a SQL pool"}),
      threads({.workers = std::min(options.connections, most_threads)}) {}

Lease::~Lease() {
  if (session_ && tidy_) database_->idle.push_back(std::move(session_));
}

void Lease::connect() {
  if (take_idle()) return;
  // After a USE, say, a statement must not go to the old database as if nothing had happened.
  if (std::exchange(database_->kept_change, SessionChange::none) == SessionChange::intended) {
    throw ConnectionLost(
        "the pool's one connection was closed, so its settings and temporary tables are gone",
        "08003");
  }
  trace::note("has a thread connect to the database");
  // If the caller's deadline comes first, the connection still opens, and serves the next caller.
  const Options& options = database_->options;
  const Promise<std::exception_ptr> opened =
      in_background([self = shared_from_this()] { self->open(); }, "SQL connect",
                    options.connect_limit.value + options.statement_limit.value);
  try {
    const std::exception_ptr error = await(patient_timeout(opened, options.connect_limit));
    if (error) std::rethrow_exception(error);
  } catch (const TimedOut&) {
    throw ConnectFailed("the database did not answer within the connect_limit", "08001");
  } catch (const Error& error) {
    throw ConnectFailed(error.what(), error.sqlstate, error.number);
  }
}

bool Lease::take_idle() {
  auto& idle = database_->idle;
  while (!session_ && !idle.empty()) {
    session_ = std::move(idle.back());
    idle.pop_back();
    if (session_->has_input()) session_.reset();  // The server has closed it.
  }
  return session_ != nullptr;
}

void Lease::open() {
  std::unique_ptr<Session> session = database_->driver.connect(database_->threads);
  session->set_up();
  session_ = std::move(session);
}

Result Lease::run(const Statement& statement) {
  change_ = std::max(change_, statement.change);
  ResultBuilder builder(database_->options.max_result_bytes);
  use([&] { session_->run(statement, builder); });
  return std::move(builder.result);
}

void Lease::begin(std::optional<Isolation> isolation) {
  if (!isolation) return command("START TRANSACTION");
  const std::string level = "ISOLATION LEVEL " + name_of(*isolation);
  if (is_postgres()) return command("START TRANSACTION " + level);
  command("SET TRANSACTION " + level);  // Without SESSION, this is for the next one only.
  command("START TRANSACTION");
}

// PgBouncer passes its server connection on as soon as no transaction is open. AND CHAIN opens an
// empty one, so that we are still the ones who hold it when the cleaning comes.
void Lease::commit() { command(needs_cleaning() ? "COMMIT AND CHAIN" : "COMMIT"); }

void Lease::set_savepoint(std::size_t depth) { command(savepoint_at(depth)); }

void Lease::release_savepoint(std::size_t depth) { command("RELEASE " + savepoint_at(depth)); }

// A savepoint outlasts a rollback to it. MySQL replaces it with the next one of that name, but
// PostgreSQL would pile them up.
void Lease::roll_back_savepoint(std::size_t depth) {
  const std::string savepoint = savepoint_at(depth);
  command("ROLLBACK TO " + savepoint + (is_postgres() ? "; RELEASE " + savepoint : ""));
}

void Lease::tidy_up() {
  if (!session_) return;
  try {
    if (needs_cleaning()) {
      session_->clean();
    } else if (session_->in_transaction()) {
      session_->command("ROLLBACK");
    }
    tidy_ = true;
  } catch (...) {  // Cancelled too: the caller's statement is over, and its outcome must stand.
    session_.reset();
  }
}

template <typename Step>
void Lease::use(Step step) {
  tidy_ = false;
  try {
    step();
  } catch (const ConnectionLost&) {
    session_.reset();
    database_->kept_change = SessionChange::none;  // This error says so already.
    throw;
  } catch (const Error&) {
    throw;
  } catch (const std::invalid_argument&) {
    throw;
  } catch (...) {
    stop_statement();
    throw;
  }
}

void Lease::command(const std::string& text) {
  use([&] { session_->command(text); });
}

void Lease::stop_statement() {
  std::unique_ptr<Session> session = std::move(session_);
  if (Loop::current().closing()) return;
  auto stop = [self = shared_from_this(), session = std::move(session)] {
    session->stop(self->database_->threads);
  };
  const Promise<std::exception_ptr> stopped =
      in_background(std::move(stop), "SQL cancel", database_->options.connect_limit);
  try {
    await(timeout(stopped, confirmation_limit));
  } catch (const TimedOut&) {
    trace::note("gives up waiting for the database to stop a statement");
  }
}

}  // namespace fibloop::sql::detail
