// Memory for a fiber's call stack.
#pragma once

#include <cstddef>
#include <memory>

namespace fibloop {

/// A stack with a guard page below it, so that an overflow is a segmentation fault rather than
/// silent damage. Only the pages that get touched cost memory. Each thread keeps some finished
/// stacks for reuse, because mapping one takes far longer than running a short fiber.
class Stack {
 public:
  static constexpr std::size_t size = std::size_t{128} * 1024;

  /// Throws std::system_error if the kernel refuses the memory or the guard.
  Stack();

  /// The lowest usable address. The stack grows down towards it from `top`.
  std::byte* bottom() const { return bottom_.get(); }
  std::byte* top() const { return bottom() + size; }

 private:
  struct Recycle {
    void operator()(std::byte* bottom) const;
  };
  std::unique_ptr<std::byte, Recycle> bottom_;
};

}  // namespace fibloop
