// A fixed number of seats, and a bounded queue for them. A pool has one for each connection; a
// transaction has just one, so that its statements take turns.
#pragma once

#include <list>
#include <memory>

#include <fibloop/async/combinators.hpp>
#include <fibloop/async/spawn.hpp>
#include <fibloop/sql/pool.hpp>

namespace fibloop::sql::detail {

/// The seat is free again when the last copy goes.
using Seat = std::shared_ptr<void>;

class Seats : public std::enable_shared_from_this<Seats> {
 public:
  Seats(int count, const Options& options) : free_(count), options_(options) {}

  /// Waits for a seat, in order of arrival, and then calls `work` with it in a fiber.
  template <typename T>
  Promise<T> run(Function<T(Seat)> work) {
    return take().then(
        [work = std::move(work), limit = options_.statement_limit](Seat seat) mutable {
          auto body = [work = std::move(work), seat = std::move(seat)]() mutable {
            return work(std::move(seat));
          };
          return timeout(spawn(std::move(body), "SQL statement"), limit,
                         "the statement outlasted the statement_limit");
        });
  }

 private:
  Promise<Seat> take();
  Seat make_seat();
  void give_back();

  int free_;
  Options options_;
  std::list<Deferred<Seat>> waiting_;
};

}  // namespace fibloop::sql::detail
