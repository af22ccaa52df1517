#include <fibloop/async/semaphore.hpp>

#include <fibloop/async/wait_queue.hpp>

namespace fibloop {

/// There are never both free permits and waiters, so a newcomer cannot jump the queue.
struct detail::Permits : std::enable_shared_from_this<Permits> {
  Permits(std::size_t count, WaitReason reason) : free(count), waiters(reason) {}

  Permit issue() { return Permit(shared_from_this()); }

  static constexpr auto put_back = [](Permit /*goes_back_by_itself*/) {};

  std::size_t free;
  WaitQueue<Permit> waiters;
  ThreadCheck thread;
};

void Permit::release() {
  if (!permits_) return;
  permits_->thread.require("a Permit");
  const std::shared_ptr<detail::Permits> permits = std::move(permits_);
  if (permits->waiters.empty()) {
    ++permits->free;
  } else {
    Deferred<Permit> next = permits->waiters.pop();
    next.on_unclaimed(detail::Permits::put_back);
    next.resolve(permits->issue());
  }
}

Semaphore::Semaphore(std::size_t permits, WaitReason reason)
    : permits_(std::make_shared<detail::Permits>(permits, reason)) {
  if (permits == 0) throw std::invalid_argument("a semaphore needs at least one permit");
}

Semaphore::~Semaphore() { permits_->waiters.reject_all(cancellation()); }

Promise<Permit> Semaphore::acquire() {
  std::optional<Permit> permit = try_acquire();
  if (!permit) return permits_->waiters.wait();
  return resolved(std::move(*permit), detail::Permits::put_back);
}

std::optional<Permit> Semaphore::try_acquire() {
  permits_->thread.require("a Semaphore or Mutex");
  if (permits_->free == 0) return std::nullopt;
  --permits_->free;
  return permits_->issue();
}

std::size_t Semaphore::available() const { return permits_->free; }

std::size_t Semaphore::waiting() const { return permits_->waiters.size(); }

}  // namespace fibloop
