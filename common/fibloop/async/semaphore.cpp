#include <fibloop/async/semaphore.hpp>

#include <fibloop/async/operation_queue.hpp>

namespace fibloop {

/// There are never both free permits and waiters, so a newcomer cannot jump the queue.
struct detail::Permits : std::enable_shared_from_this<Permits> {
  Permits(std::size_t count, WaitReason reason) : free(count), waiters(reason) {}

  std::optional<Permit> try_take() {
    if (free == 0) return std::nullopt;
    --free;
    return Permit(shared_from_this());
  }

  std::size_t free;
  OperationQueue waiters;
  ThreadCheck thread;
};

void Permit::release() {
  if (!permits_) return;
  permits_->thread.require("a Permit");
  const std::shared_ptr<detail::Permits> permits = std::move(permits_);
  ++permits->free;
  permits->waiters.retry();
}

Semaphore::Semaphore(std::size_t permits, WaitReason reason)
    : permits_(std::make_shared<detail::Permits>(permits, reason)) {
  if (permits == 0) throw std::invalid_argument("a semaphore needs at least one permit");
}

Semaphore::~Semaphore() { permits_->waiters.cancel_all(); }

Operation<Permit> Semaphore::acquire() {
  permits_->thread.require("a Semaphore or Mutex");
  return permits_->waiters.operation<Permit>(
      [permits = permits_.get()] { return permits->try_take(); });
}

std::optional<Permit> Semaphore::try_acquire() {
  permits_->thread.require("a Semaphore or Mutex");
  return permits_->try_take();
}

std::size_t Semaphore::available() const { return permits_->free; }

std::size_t Semaphore::waiting() const { return permits_->waiters.size(); }

}  // namespace fibloop
