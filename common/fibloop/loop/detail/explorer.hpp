// Where the runtime leaves a choice to the kernel, an exploring test makes it instead. See
// testing/explore.hpp.
#pragma once

#include <cstddef>

namespace fibloop::detail {

class Explorer {
 public:
  /// Null unless this thread explores.
  static inline constinit thread_local Explorer* active = nullptr;

  /// A task waits, or a reaction is about to run: a cancellation could come just now.
  static void step() {
    if (active != nullptr) active->handle_step();
  }
  /// How many of `size` bytes one read or write may move.
  static std::size_t portion(std::size_t size) {
    return active != nullptr && size > 1 ? active->pick_portion(size) : size;
  }

  /// A number below `count`.
  virtual std::size_t pick(std::size_t count) = 0;

 protected:
  ~Explorer() = default;

  virtual void handle_step() = 0;
  virtual std::size_t pick_portion(std::size_t size) = 0;
};

}  // namespace fibloop::detail
