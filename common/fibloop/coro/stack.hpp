// Memory for a fiber's call stack.
#pragma once

#include <cstddef>
#include <utility>

namespace fibloop {

/// A stack with a guard page below it, so that an overflow stops the program rather than doing
/// silent damage. Only the pages that get touched cost memory. Each thread keeps 128 finished
/// stacks for reuse, because mapping one takes far longer than running a short fiber.
class Stack {
 public:
  static constexpr std::size_t default_size = std::size_t{128} * 1024;
  /// Throwing an exception needs about this much.
  static constexpr std::size_t least_size = std::size_t{16} * 1024;

  /// The size is rounded up to a multiple of `least_size`. Throws std::system_error if the kernel
  /// refuses the memory or the guard.
  explicit Stack(std::size_t size = default_size);
  Stack(Stack&& other) noexcept
      : size_(other.size_), bottom_(std::exchange(other.bottom_, nullptr)) {}
  Stack& operator=(Stack&&) = delete;
  ~Stack();

  /// The lowest usable address. The stack grows down towards it from `top`.
  std::byte* bottom() const { return bottom_; }
  std::byte* top() const { return bottom_ + size_; }
  std::size_t size() const { return size_; }
  bool guard_contains(const void* address) const;

  /// Lifts the limit on this thread's spare stacks, for a caller who will `trim_spares`.
  static void keep_all_spares(bool keep);
  /// Whether there are more spares than the limit would allow.
  static bool has_extra_spares();
  /// Unmaps some of the extra spares that nothing has needed since `mark_spares`. Returns false if
  /// there are no more such.
  static bool trim_spares();
  static void mark_spares();

 private:
  std::size_t size_;
  std::byte* bottom_;
};

}  // namespace fibloop
