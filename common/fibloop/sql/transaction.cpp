// A transaction is a lease that lasts for more than one statement.

#include <fibloop/sql/detail/lease.hpp>
#include <fibloop/sql/detail/turns.hpp>
#include <fibloop/sql/pool.hpp>

namespace fibloop::sql {

class Transaction::State : public std::enable_shared_from_this<State> {
 public:
  State(const detail::Database& database, std::shared_ptr<detail::Lease> lease)
      : options_(database.options), dialect_(database.driver.dialect), lease_(std::move(lease)) {}

  /// Nobody waits for this rollback. If it fails the connection is closed, to the same effect.
  ~State() {
    const Loop* const loop = Loop::existing();
    if (!lease_ || loop == nullptr || loop->closing()) return;
    auto roll_back = [lease = std::move(lease_)] { lease->tidy_up(); };
    timeout(spawn(std::move(roll_back), "SQL rollback"), options_.statement_limit)
        .on_settled([](const Outcome<void>& /*outcome*/) {})
        .detach();
  }

  Promise<Result> query(std::string text, std::vector<Value> parameters) {
    return in_turn(
        [this, text = std::move(text), parameters = std::move(parameters)](std::size_t number) {
          require_all_well_before(number);
          Result result = lease_->run({text, parameters, dialect_});
          ++succeeded_;
          return result;
        });
  }

  Promise<> commit() {
    return in_turn([this](std::size_t number) {
      require_all_well_before(number);
      Outcome<void> outcome = outcome_of([this] { lease_->commit(); });
      give_back();
      outcome.take();
    });
  }

  Promise<> rollback() {
    return in_turn([this](std::size_t /*number*/) { give_back(); });
  }

 private:
  /// Calls `step` in a fiber, with the count of the steps that were asked for before it.
  template <typename Step>
  Promise<std::invoke_result_t<Step&, std::size_t>> in_turn(Step step) {
    thread_.require("a SQL transaction");
    auto work = [self = shared_from_this(), step = std::move(step),
                 number = asked_++](Permit /*turn*/) { return step(number); };
    // The wait needs no limit, because the steps ahead in the queue have their own.
    return detail::run_in_turn(turn_, Duration::max(), options_, std::move(work));
  }

  /// A step may run only if all before it succeeded. MySQL itself would go on: it would commit half
  /// of the work or, after a deadlock, each later statement by itself.
  void require_all_well_before(std::size_t number) {
    if (lease_ && succeeded_ != number) {
      give_back();
      throw Error("the transaction was rolled back, because an earlier statement failed", "25000");
    }
    if (!lease_ || !lease_->in_transaction()) {
      give_back();
      throw Error("the transaction has ended", "25000");
    }
  }

  /// Rolls back whatever has not been committed.
  void give_back() {
    if (const auto lease = std::exchange(lease_, nullptr)) lease->tidy_up();
  }

  Options options_;
  detail::Dialect dialect_;
  ThreadCheck thread_;
  std::shared_ptr<detail::Lease> lease_;
  Semaphore turn_{1, {"its turn in a SQL transaction"}};
  std::size_t asked_ = 0;
  std::size_t succeeded_ = 0;
};

Promise<Transaction> Pool::begin() const {
  database_->thread.require("a SQL pool");
  auto work = [database = database_](Permit permit) {
    auto lease = std::make_shared<detail::Lease>(database, std::move(permit));
    lease->connect();
    lease->begin();
    return Transaction(std::make_shared<Transaction::State>(*database, std::move(lease)));
  };
  const Options& options = database_->options;
  return detail::run_in_turn(database_->permits, options.wait_limit, options, std::move(work));
}

Promise<Result> Transaction::query_with(std::string text, std::vector<Value> parameters) const {
  return state_->query(std::move(text), std::move(parameters));
}

Promise<> Transaction::commit() const { return state_->commit(); }

Promise<> Transaction::rollback() const { return state_->rollback(); }

}  // namespace fibloop::sql
