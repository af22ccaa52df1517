// Queues a transaction's steps, each of which then runs in a fiber.

#include <fibloop/sql/detail/open_transaction.hpp>
#include <fibloop/sql/detail/turns.hpp>

namespace fibloop::sql {
namespace {

using Open = std::shared_ptr<detail::OpenTransaction>;

/// Calls `work(open, step)` once the steps that were asked for earlier are over.
template <typename Work>
auto in_turn(const Open& open, const std::shared_ptr<detail::Level>& level, Work work) {
  auto take_step = [open, step = open->next_step(level), work = std::move(work)](Permit /*turn*/) {
    return work(open, step);
  };
  // The wait needs no limit, because the steps ahead in the queue have their own.
  return detail::run_in_turn(open->turn, Duration::max(), open->options, std::move(take_step));
}

}  // namespace

Promise<Result> Transaction::query_with(std::string text, std::vector<Value> parameters) const {
  auto work = [text = std::move(text), parameters = std::move(parameters)](
                  const Open& open, const detail::Step& step) {
    return open->query(step, text, parameters);
  };
  return in_turn(state_->open, state_->level, std::move(work));
}

Promise<Transaction> Transaction::savepoint() const {
  return in_turn(state_->open, state_->level, [](const Open& open, const detail::Step& step) {
    return Transaction(std::make_shared<State>(open, open->savepoint(step)));
  });
}

Promise<> Transaction::commit() const {
  return in_turn(state_->open, state_->level,
                 [](const Open& open, const detail::Step& step) { open->commit(step); });
}

Promise<> Transaction::rollback() const {
  return in_turn(state_->open, state_->level,
                 [](const Open& open, const detail::Step& step) { open->roll_back(*step.level); });
}

}  // namespace fibloop::sql
