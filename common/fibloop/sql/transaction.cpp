// A transaction is a lease that lasts for more than one statement.

#include <fibloop/sql/lease.hpp>
#include <fibloop/sql/pool.hpp>

namespace fibloop::sql {

class Transaction::State : public std::enable_shared_from_this<State> {
 public:
  State(std::unique_ptr<detail::Lease> lease, Options options) : lease_(std::move(lease)) {
    options.wait_limit = Duration::max();  // Those ahead in the queue have their own limits.
    turns_ = std::make_shared<detail::Seats>(1, options);
  }

  ~State() {
    const Loop* const loop = Loop::existing();
    if (!lease_ || loop == nullptr || loop->closing()) return;
    // If the rollback fails the connection is closed, which has the same effect.
    turns_
        ->run<void>([lease = std::move(lease_)](const detail::Seat&) mutable { roll_back(lease); })
        .on_settled([](const Outcome<void>& /*outcome*/) {});
  }

  Promise<Result> query(std::string text, std::vector<Value> parameters) {
    return turns_->run<Result>([self = shared_from_this(), number = asked_++,
                                text = std::move(text),
                                parameters = std::move(parameters)](const detail::Seat&) {
      self->check(number);
      Result result = self->lease_->run(text, parameters);
      ++self->succeeded_;
      return result;
    });
  }

  Promise<> commit() {
    return turns_->run<void>([self = shared_from_this(), number = asked_++](const detail::Seat&) {
      self->check(number);
      std::exchange(self->lease_, nullptr)->command("COMMIT");
    });
  }

  Promise<> rollback() {
    ++asked_;
    return turns_->run<void>(
        [self = shared_from_this()](const detail::Seat&) { roll_back(self->lease_); });
  }

 private:
  static void roll_back(std::unique_ptr<detail::Lease>& held) {
    std::unique_ptr<detail::Lease> lease = std::move(held);
    if (lease && lease->in_transaction()) lease->command("ROLLBACK");
  }

  /// Statement number `number` may run only if all before it succeeded. MySQL itself would go on:
  /// it would commit half of the work or, after a deadlock, each later statement by itself.
  void check(std::size_t number) {
    if (lease_ && succeeded_ != number) {
      roll_back(lease_);
      throw Error("the transaction was rolled back, because an earlier statement failed", "25000");
    }
    if (!lease_ || !lease_->in_transaction()) throw Error("the transaction has ended", "25000");
  }

  std::unique_ptr<detail::Lease> lease_;
  std::shared_ptr<detail::Seats> turns_;
  std::size_t asked_ = 0;
  std::size_t succeeded_ = 0;
};

Promise<Transaction> Pool::begin() const {
  return database_->seats->run<Transaction>([database = database_](detail::Seat seat) {
    auto lease = std::make_unique<detail::Lease>(database, std::move(seat));
    lease->connect();
    lease->command("START TRANSACTION");
    return Transaction(std::make_shared<Transaction::State>(std::move(lease), database->options));
  });
}

Promise<Result> Transaction::query_with(std::string text, std::vector<Value> parameters) const {
  return state_->query(std::move(text), std::move(parameters));
}

Promise<> Transaction::commit() const { return state_->commit(); }

Promise<> Transaction::rollback() const { return state_->rollback(); }

}  // namespace fibloop::sql
