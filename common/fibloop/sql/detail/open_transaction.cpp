#include <fibloop/sql/detail/open_transaction.hpp>

#include <fibloop/async/combinators.hpp>
#include <fibloop/async/spawn.hpp>

namespace fibloop::sql::detail {
namespace {

constexpr std::size_t deepest_savepoint = 64;

constexpr const char* invalid_transaction_state = "25000";

}  // namespace

OpenTransaction::OpenTransaction(const Database& database, std::shared_ptr<Lease> lease)
    : options(database.options), dialect_(database.driver.dialect), lease_(std::move(lease)) {}

// Nobody waits for this rollback. If it fails the connection is closed, to the same effect.
OpenTransaction::~OpenTransaction() {
  const Loop* const loop = Loop::existing();
  if (!lease_ || loop == nullptr || loop->closing()) return;
  auto tidy_up = [lease = std::move(lease_)] { lease->tidy_up(); };
  timeout(spawn(std::move(tidy_up), "SQL rollback"), options.statement_limit)
      .on_settled([](const Outcome<void>& /*outcome*/) {})
      .detach();
}

Step OpenTransaction::next_step(const std::shared_ptr<Level>& level) {
  thread_.require("a SQL transaction");
  level->last_step = ++steps_;
  return {.level = level, .earlier = level->asked++, .number = steps_};
}

Result OpenTransaction::query(const Step& step, std::string_view text,
                              std::span<const Value> parameters) {
  require_all_well_before(step);
  try {
    Result result = lease_->run({text, parameters, dialect_});
    ++step.level->succeeded;
    return result;
  } catch (const SerializationFailure&) {
    clashed_ = true;
    throw;
  }
}

std::shared_ptr<Level> OpenTransaction::savepoint(const Step& step) {
  require_all_well_before(step);
  const std::size_t depth = levels_.size();
  if (depth > deepest_savepoint) {
    throw std::length_error(fmt::format("savepoints may be nested {} deep", deepest_savepoint));
  }
  lease_->set_savepoint(depth);
  ++step.level->succeeded;
  return levels_.emplace_back(std::make_shared<Level>(Level{.depth = depth}));
}

void OpenTransaction::commit(const Step& step) {
  require_all_well_before(step);
  if (step.level->depth > 0) {
    lease_->release_savepoint(step.level->depth);
    levels_.pop_back();
    return;
  }
  Outcome<void> outcome = outcome_of([this] { lease_->commit(); });
  give_back();
  outcome.take();
}

void OpenTransaction::roll_back(const Level& level) {
  if (!is_open(level)) return;
  if (level.depth == 0) return give_back();
  if (lease_->in_transaction()) {
    const Outcome<void> outcome = outcome_of([&] { lease_->roll_back_savepoint(level.depth); });
    if (outcome.ok()) return levels_.resize(level.depth);
  }
  ending_ =
      "the transaction has ended with its savepoint, as when a running statement is cancelled";
  give_back();
}

/// A step may run only if all before it on its level succeeded. MySQL itself would go on: it would
/// commit half of the work or, after a deadlock, each later statement by itself.
void OpenTransaction::require_all_well_before(const Step& step) {
  // No savepoint helps against a clash: MySQL has rolled back everything, and PostgreSQL would only
  // clash again.
  if (clashed_) {
    give_back();
    throw SerializationFailure("the transaction was rolled back, because it clashed with another",
                               invalid_transaction_state);
  }
  const Level& level = *step.level;
  if (is_open(level) && level.succeeded != step.earlier) {
    roll_back(level);
    throw Error(
        "the transaction was rolled back, because an earlier statement failed: to go on after one, "
        "run it on a Transaction::savepoint",
        invalid_transaction_state);
  }
  if (is_open(level)) end_savepoint_before(step);
  if (lease_ && !lease_->in_transaction()) give_back();
  if (!is_open(level)) throw Error(ending_, invalid_transaction_state);
}

/// Rolls back a savepoint of the step's level that has failed or been dropped. If it is still in
/// use the step is refused, since its work would silently share that savepoint's fate.
void OpenTransaction::end_savepoint_before(const Step& step) {
  if (levels_.back() == step.level) return;
  const std::shared_ptr<Level> inner = levels_[step.level->depth + 1];
  const bool has_steps_to_come = inner->last_step > step.number;
  const bool failed = inner->succeeded != inner->asked;
  if (!has_steps_to_come && (failed || inner->dropped)) return roll_back(*inner);
  roll_back(*step.level);
  throw std::logic_error(
      "the transaction was used while its savepoint was open: run statements on the savepoint, "
      "and then commit that or roll it back");
}

bool OpenTransaction::is_open(const Level& level) const {
  return level.depth < levels_.size() && levels_[level.depth].get() == &level;
}

/// Rolls back whatever has not been committed.
void OpenTransaction::give_back() {
  levels_.clear();
  if (const auto lease = std::exchange(lease_, nullptr)) lease->tidy_up();
}

}  // namespace fibloop::sql::detail
