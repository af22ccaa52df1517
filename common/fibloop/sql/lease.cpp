#include <fibloop/sql/lease.hpp>

namespace fibloop::sql::detail {
namespace {

constexpr int most_threads = 8;

int threads_for(int connections) {
  if (connections < 1) throw std::invalid_argument("a pool needs at least one connection");
  return std::min(connections, most_threads);
}

}  // namespace

Database::Database(Connector open, const Options& chosen)
    : connector(std::move(open)),
      options(chosen),
      seats(std::make_shared<Seats>(options.connections, options)),
      threads({.workers = threads_for(options.connections)}) {}

// Closing a connection rolls back whatever it has left open.
Lease::~Lease() {
  if (session_ && !session_->in_transaction()) database_->idle.push_back(std::move(session_));
}

void Lease::connect() {
  auto& idle = database_->idle;
  while (!idle.empty() && idle.back()->has_input()) idle.pop_back();
  if (!idle.empty()) {
    session_ = std::move(idle.back());
    idle.pop_back();
    return;
  }
  trace::note("has a thread connect to the database");
  try {
    session_ = await(timeout(on_a_thread<std::unique_ptr<Session>>(database_->connector),
                             database_->options.connect_limit));
    guarded([&] { session_->set_up(); });
  } catch (const TimedOut&) {
    throw ConnectFailed("the database did not answer within the connect_limit", "08001");
  } catch (const Error& error) {
    session_.reset();
    throw ConnectFailed(error.what(), error.sqlstate, error.number);
  }
}

Result Lease::run(const std::string& text, std::span<const Value> parameters) {
  if (text.find('\0') != std::string::npos) {
    throw std::invalid_argument("the statement holds a NUL byte: pass such values as parameters");
  }
  ResultBuilder builder(database_->options.max_result_bytes);
  guarded([&] { session_->run(text, parameters, builder); });
  return std::move(builder.result);
}

void Lease::command(const char* text) {
  guarded([&] { session_->command(text); });
}

template <typename Step>
void Lease::guarded(Step step) {
  try {
    step();
  } catch (const ConnectionLost&) {
    session_.reset();
    throw;
  } catch (const Error&) {
    throw;
  } catch (const std::invalid_argument&) {
    throw;
  } catch (...) {
    abandon();
    throw;
  }
}

void Lease::abandon() {
  Callback stop = session_->stopper();
  session_.reset();
  if (!stop || Loop::current().closing()) return;
  // If this fails too, the server finds the connection closed when the statement ends.
  on_a_thread<void>(std::move(stop)).on_settled([](const Outcome<void>& /*outcome*/) {});
}

/// A thread cannot be stopped. So a task of its own sees the work through, and keeps the seat
/// taken meanwhile, however soon the caller gives up.
template <typename T>
Promise<T> Lease::on_a_thread(Function<T()> work) {
  auto body = [database = database_, seat = seat_, work = std::move(work)]() mutable {
    return await(database->threads.submit(std::move(work)));
  };
  return shield(spawn(std::move(body), "SQL helper"));
}

}  // namespace fibloop::sql::detail
