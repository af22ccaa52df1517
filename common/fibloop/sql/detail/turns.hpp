// Statements take turns. A pool has a permit for each connection, and a transaction has just one.
#pragma once

#include <fibloop/async/combinators.hpp>
#include <fibloop/async/semaphore.hpp>
#include <fibloop/async/spawn.hpp>
#include <fibloop/sql/pool.hpp>
#include <fibloop/work/thread_pool.hpp>

namespace fibloop::sql::detail {

/// Waits for a permit, in order of arrival, and then calls `work(permit)` in a fiber. The options
/// bound the queue and the time that the work may take.
template <typename Work, typename T = std::invoke_result_t<Work&, Permit>>
Promise<T> run_in_turn(Semaphore& permits, Delay wait_limit, const Options& options, Work work) {
  auto start = [work = std::move(work), limit = options.statement_limit](Permit permit) mutable {
    auto body = [work = std::move(work), permit = std::move(permit)]() mutable {
      return work(std::move(permit));
    };
    return timeout(spawn(std::move(body), "SQL statement"), limit,
                   "the statement outlasted the statement_limit");
  };
  if (std::optional<Permit> permit = permits.try_acquire()) return start(std::move(*permit));
  if (permits.waiting() >= options.max_waiting) return rejected<T>(QueueFull(options.max_waiting));
  return timeout(permits.acquire(), wait_limit, "no connection came free within the wait_limit")
      .then(std::move(start));
}

}  // namespace fibloop::sql::detail
