#include <fibloop/sql/detail/borrow.hpp>

#include <fibloop/async/spawn.hpp>

namespace fibloop::sql::detail {
namespace {

constexpr int most_savepoints = 64;

// Stopping a statement costs the session its connection, so a cancelled one may first run this
// long.
constexpr std::chrono::milliseconds time_to_finish{100};

constexpr const char* invalid_transaction_state = "25000";
constexpr const char* no_connection = "08003";

std::exception_ptr ended(const std::string& how) {
  return std::make_exception_ptr(
      Error("the transaction has ended" + how, invalid_transaction_state));
}

std::exception_ptr ended_by_a_failure() {
  return ended(
      ": it was rolled back, because an earlier statement failed or was cancelled; to go on after "
      "a failure, run the statement on a Transaction::savepoint");
}

std::exception_ptr ending_of(const Level& level) {
  if (level.kind != Level::Kind::session) return ended("");
  return std::make_exception_ptr(Error("the session has been closed", no_connection));
}

std::exception_ptr ending_with_connection(const Level& level) {
  if (level.kind != Level::Kind::session) {
    return ended(" with its connection, as when a running statement is cancelled");
  }
  return std::make_exception_ptr(ConnectionLost(
      "the session's connection was closed, so its settings and temporary tables are gone",
      no_connection));
}

bool is_clash(const std::exception_ptr& error) {
  try {
    std::rethrow_exception(error);
  } catch (const SerializationFailure&) {
    return true;
  } catch (...) {
    return false;
  }
}

/// A statement that begins or ends a transaction goes alone, because it changes what becomes of
/// those behind it. On PostgreSQL no other statement can do that.
bool may_be_pipelined(const Step& step) {
  const Statement& statement = step.request.statement;
  return step.action == Step::Action::run && statement.kind != Statement::Kind::script &&
         !begins_with(statement.text, Dialect::postgres,
                      {"BEGIN", "START", "COMMIT", "END", "ROLLBACK", "ABORT", "PREPARE"});
}

Request command(std::string text) { return {{std::move(text), Statement::Kind::script}}; }

std::string savepoint_at(std::size_t depth) { return "SAVEPOINT fibloop_" + std::to_string(depth); }

}  // namespace

Request request_to_begin(std::optional<Isolation> isolation, Dialect dialect) {
  if (!isolation) return command("START TRANSACTION");
  constexpr std::array names{"READ UNCOMMITTED", "READ COMMITTED", "REPEATABLE READ",
                             "SERIALIZABLE"};
  const std::string level =
      fmt::format("TRANSACTION ISOLATION LEVEL {}", names.at(static_cast<int>(*isolation)));
  // Without SESSION, MySQL's setting is for the next transaction only.
  return command(dialect == Dialect::postgres ? "START " + level
                                              : "SET " + level + "; START TRANSACTION");
}

Scope::~Scope() {
  const Loop* const loop = Loop::existing();
  if (level->ending || loop == nullptr || loop->closing()) return;
  borrow->add({.action = Step::Action::end, .level = level}).detach();
}

std::shared_ptr<Scope> Borrow::start(std::shared_ptr<Lease> lease, Level::Kind outermost) {
  const auto level = std::make_shared<Level>(Level{outermost});
  return std::make_shared<Scope>(std::make_shared<Borrow>(std::move(lease), level), level);
}

Borrow::Borrow(std::shared_ptr<Lease> lease, std::shared_ptr<Level> outermost)
    : lease_(std::move(lease)), levels_{std::move(outermost)} {}

Promise<Result> Borrow::add(Step step) {
  thread_.require("a SQL session or transaction");
  if (step.action != Step::Action::end && steps_.size() > max_waiting_) {
    // A transaction must not go on without this step, so an empty one fails it in its turn.
    if (steps_.back().result.pending() || steps_.back().level != step.level) {
      steps_.push_back({.action = Step::Action::run, .level = step.level});
      steps_.back().result.reject(cancellation());
    }
    return rejected<Result>(QueueFull(max_waiting_));
  }
  Step& queued = steps_.emplace_back(std::move(step));
  queued.result.on_cancel_request([this, &queued] { cancel(queued); });
  if (!worker_ || !worker_->pending()) {
    interruption_ = nullptr;
    worker_ = spawn([self = shared_from_this()] { self->work(); }, "SQL statement");
  }
  return queued.result.promise();
}

void Borrow::cancel(Step& step) {
  if (!step.sent) return step.result.reject(cancellation());
  step.cancelled = true;
  if (&step == &steps_.front()) limit_first_step();
}

/// At the limit the worker's wait throws, upon which the lease closes its connection.
void Borrow::limit_first_step() {
  const bool cancelled = steps_.front().cancelled;
  limit_ = Loop::current().after(cancelled ? Delay(time_to_finish) : statement_limit_, [this,
                                                                                        cancelled] {
    if (interruption_) return;
    interruption_ = cancelled ? cancellation() : std::make_exception_ptr(TimedOut(outlasted_limit));
    worker_->cancel();
  });
}

void Borrow::work() {
  for (; !steps_.empty(); steps_.pop_front()) {
    limit_first_step();
    Step& step = steps_.front();
    Outcome<Result> outcome = outcome_of([&] { return take(step); });
    if (!outcome.ok()) {
      fail(*step.level, outcome.error);
      if (interruption_ && is_cancellation(outcome.error)) outcome.error = interruption_;
      if (step.cancelled && !lease_) outcome.error = cancellation();
    }
    if (roll_back_stray_transaction() && outcome.ok()) {
      outcome = {.error = std::make_exception_ptr(std::logic_error(
                     "the statement left a transaction open: use Session::begin for that"))};
    }
    step.result.settle(std::move(outcome));
  }
  limit_ = {};
}

/// One that a session's own BEGIN has opened, as in a script that failed before its COMMIT. Later
/// statements would seem to succeed, and be lost with it.
bool Borrow::roll_back_stray_transaction() {
  const bool more_are_sent = steps_.size() > 1 && std::next(steps_.begin())->sent;
  if (levels_.empty() || levels_.back()->kind != Level::Kind::session || more_are_sent ||
      !lease_->in_transaction()) {
    return false;
  }
  const auto stray = levels_.emplace_back(std::make_shared<Level>(Level{Level::Kind::transaction}));
  end(*stray, ended(""));
  return true;
}

Result Borrow::take(Step& step) {
  const bool was_sent_ahead = std::exchange(step.sent, true);
  if (step.action == Step::Action::end) {
    end(*step.level, ending_of(*step.level));
    return {};
  }
  if (step.level->ending) std::rethrow_exception(step.level->ending);
  if (!step.result.pending()) throw Cancelled();  // That was in the queue.
  if (step.level != levels_.back()) {
    // Its work would silently share the fate of the inner level.
    throw std::logic_error(
        step.level->kind == Level::Kind::session
            ? "the session was used while its transaction was open: run statements on the "
              "transaction, and then commit that or roll it back"
            : "the transaction was used while its savepoint was open: run statements on the "
              "savepoint, and then commit that or roll it back");
  }
  if (step.action == Step::Action::begin) return begin(step);
  if (step.action == Step::Action::commit) return commit();
  if (!was_sent_ahead) send_ahead();
  Result result = lease_->run(step.request);
  // MySQL commits by itself at a statement such as CREATE TABLE.
  if (step.level->kind != Level::Kind::session && !lease_->in_transaction()) {
    end(transaction(), ended(""));
  }
  return result;
}

/// Sends the statements at the front of the queue together, where the server can take them so.
void Borrow::send_ahead() {
  if (steps_.size() == 1 || dialect_ != Dialect::postgres) return;
  std::vector<const Request*> requests;
  for (const Step& step : steps_) {
    if (!may_be_pipelined(step) || step.level != levels_.back() || !step.result.pending()) break;
    requests.push_back(&step.request);
  }
  const bool as_one = levels_.back()->kind != Level::Kind::session;
  std::size_t count = lease_->send_ahead(requests, as_one);
  for (auto step = steps_.begin(); count > 0; ++step, --count) step->sent = true;
}

Result Borrow::begin(const Step& step) {
  const bool is_savepoint = step.inner->kind == Level::Kind::savepoint;
  if (is_savepoint &&
      std::ranges::count(levels_, step.inner->kind, &Level::kind) == most_savepoints) {
    throw std::length_error(fmt::format("savepoints may be nested {} deep", most_savepoints));
  }
  lease_->run(is_savepoint ? command(savepoint_at(levels_.size())) : step.request);
  levels_.push_back(step.inner);
  return {};
}

Result Borrow::commit() {
  const Request commit{"COMMIT AND NO CHAIN"};  // A server may be set to chain.
  const std::size_t depth = levels_.size() - 1;
  if (depth == 0) {
    leave(0, ended(""));
    return std::exchange(lease_, nullptr)->run_and_reset(commit);
  }
  const bool is_savepoint = levels_.back()->kind == Level::Kind::savepoint;
  lease_->run(is_savepoint ? command("RELEASE " + savepoint_at(depth)) : commit);
  leave(depth, ended(""));
  return {};
}

/// MySQL itself would go on after a failure: it would commit half of the work or, after a deadlock,
/// each later statement by itself.
void Borrow::fail(const Level& level, const std::exception_ptr& error) {
  if (!lease_) return;
  if (!lease_->connected()) {
    const bool program_ends = is_cancellation(error) && !interruption_;
    return end(*levels_.front(), program_ends ? error : ending_with_connection(*levels_.front()));
  }
  if (level.ending || level.kind == Level::Kind::session) return;
  // The server has skipped what was sent behind this step.
  for (auto later = std::next(steps_.begin()); later != steps_.end() && later->sent; ++later) {
    later->sent = false;
  }
  if (!is_clash(error)) return end(level, ended_by_a_failure());
  // No savepoint helps against a clash: MySQL has rolled back everything, and PostgreSQL would only
  // clash again.
  end(transaction(), std::make_exception_ptr(SerializationFailure(
                         "the transaction was rolled back, because it clashed with another",
                         invalid_transaction_state)));
}

/// Rolls a level back, with those inside it, unless it has ended. It never throws.
void Borrow::end(const Level& level, const std::exception_ptr& ending) {
  const auto found = std::ranges::find(levels_, &level, &std::shared_ptr<Level>::get);
  if (found == levels_.end()) return;
  const std::size_t depth = found - levels_.begin();
  const bool is_savepoint = level.kind == Level::Kind::savepoint;
  leave(depth, ending);
  if (depth == 0) {
    std::exchange(lease_, nullptr)->reset();
    return;
  }
  if (!is_savepoint && !lease_->in_transaction()) return;
  const std::string undo = is_savepoint
                               ? fmt::format("ROLLBACK TO {0}; RELEASE {0}", savepoint_at(depth))
                               : "ROLLBACK AND NO CHAIN";
  if (outcome_of([&] { lease_->run(command(undo)); }).ok()) return;
  const Level& outer = lease_->connected() ? *levels_.back() : *levels_.front();
  end(outer, lease_->connected() ? ending : ending_with_connection(outer));
}

void Borrow::leave(std::size_t depth, const std::exception_ptr& ending) {
  for (; levels_.size() > depth; levels_.pop_back()) levels_.back()->ending = ending;
}

const Level& Borrow::transaction() const {
  return **std::ranges::find(levels_, Level::Kind::transaction, &Level::kind);
}

}  // namespace fibloop::sql::detail
