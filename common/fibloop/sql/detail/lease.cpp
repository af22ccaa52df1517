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
  if (connection_ && !used_) database_->idle.push_back(std::move(connection_));
}

void Lease::connect() {
  if (take_idle()) return;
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
  while (!connection_ && !idle.empty()) {
    connection_ = std::move(idle.back());
    idle.pop_back();
    if (connection_->has_input()) connection_.reset();  // The server has closed it.
  }
  return connection_ != nullptr;
}

void Lease::open() {
  std::unique_ptr<Connection> connection = database_->driver.connect(database_->threads);
  connection->set_up(database_->options);
  connection_ = std::move(connection);
}

template <typename Call>
auto Lease::use(Call call) {
  used_ = true;
  try {
    return call();
  } catch (const ConnectionLost&) {
    connection_.reset();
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

Result Lease::run(const Request& request, Then then) {
  ResultBuilder builder(database_->options.max_result_bytes);
  use([&] { connection_->run(request, builder, then); });
  return std::move(builder.result);
}

std::size_t Lease::send_ahead(std::span<const Request* const> requests, bool as_one) {
  return use([&] { return connection_->send_ahead(requests, as_one); });
}

Result Lease::run_and_reset(const Request& request) {
  Outcome<Result> outcome = outcome_of([&] { return run(request, Then::reset); });
  if (reset() && outcome.ok()) {
    throw std::logic_error("the statement left a transaction open: use Pool::begin for that");
  }
  return outcome.take();
}

bool Lease::reset() {
  if (!connection_ || !used_) return false;
  try {
    const bool rolled_back = connection_->reset();
    used_ = false;
    return rolled_back;
  } catch (...) {  // Cancelled too: the caller's statement is over, and its outcome must stand.
    connection_.reset();
    return false;
  }
}

void Lease::stop_statement() {
  std::unique_ptr<Connection> connection = std::move(connection_);
  if (Loop::current().closing()) return;
  auto stop = [self = shared_from_this(), connection = std::move(connection)] {
    connection->stop(self->database_->threads);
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
