#include <fibloop/sql/seats.hpp>

#include <fibloop/work/thread_pool.hpp>

namespace fibloop::sql::detail {

Promise<Seat> Seats::take() {
  if (free_ > 0) {
    --free_;
    return resolved(make_seat());
  }
  if (waiting_.size() >= options_.max_waiting) {
    return rejected<Seat>(QueueFull(options_.max_waiting));
  }
  const auto place = waiting_.emplace(waiting_.end());
  place->on_cancel([this, place] { waiting_.erase(place); });
  return timeout(place->promise(), options_.wait_limit,
                 "no connection came free within the wait_limit");
}

Seat Seats::make_seat() {
  return {this, [self = shared_from_this()](void* /*seats*/) { self->give_back(); }};
}

void Seats::give_back() {
  if (waiting_.empty()) {
    ++free_;
    return;
  }
  Deferred<Seat> next = std::move(waiting_.front());
  waiting_.pop_front();
  next.resolve(make_seat());
}

}  // namespace fibloop::sql::detail
