// Limits how many tasks do something at once: to a number, or with a Mutex to one.
#pragma once

#include <memory>
#include <optional>

#include <fibloop/async/operation.hpp>

namespace fibloop {

class Permit;

namespace detail {
struct Permits;
template <>
inline constexpr bool is_item<Permit> = false;  // One that nobody takes goes back by itself.
}  // namespace detail

/// The right to go ahead. It goes back when it is destroyed, so neither an exception nor a
/// cancellation can lose it. It may outlive its semaphore.
class [[nodiscard("a Permit that is not kept is given back at once")]] Permit {
 public:
  /// Holds nothing.
  Permit() = default;
  Permit(Permit&&) noexcept = default;
  Permit& operator=(Permit other) noexcept {
    permits_.swap(other.permits_);
    return *this;
  }
  ~Permit() { release(); }

  /// Gives it back early. Safe to repeat.
  void release();

 private:
  friend struct detail::Permits;
  explicit Permit(std::shared_ptr<detail::Permits> permits) : permits_(std::move(permits)) {}

  std::shared_ptr<detail::Permits> permits_;
};

/// Permits go to waiters in the order in which they came. Destroying it cancels the waiters.
class Semaphore {
 public:
  /// Throws std::invalid_argument for 0, which nobody could ever acquire.
  explicit Semaphore(std::size_t permits) : Semaphore(permits, {"a semaphore"}) {}
  /// `reason` is for the task dump.
  Semaphore(std::size_t permits, WaitReason reason);
  Semaphore(const Semaphore&) = delete;
  Semaphore& operator=(const Semaphore&) = delete;
  ~Semaphore();

  Operation<Permit> acquire();
  /// Nothing if it would have to wait.
  std::optional<Permit> try_acquire();

  std::size_t available() const;
  std::size_t waiting() const;

 private:
  std::shared_ptr<detail::Permits> permits_;
};

/// For state that must not change while its user waits. It is for the tasks of one thread, and a
/// task that locks it twice waits for itself.
class Mutex {
 public:
  /// It is locked for as long as the Permit lasts.
  Operation<Permit> lock() { return semaphore_.acquire(); }
  std::optional<Permit> try_lock() { return semaphore_.try_acquire(); }

 private:
  Semaphore semaphore_{1, {"a mutex"}};
};

}  // namespace fibloop
