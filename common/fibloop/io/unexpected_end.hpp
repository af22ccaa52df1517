// The error of a read whose input ends too soon.
#pragma once

#include <cstddef>
#include <stdexcept>
#include <string>

namespace fibloop {

struct UnexpectedEnd : std::runtime_error {
  UnexpectedEnd(const std::string& what, std::size_t bytes)
      : std::runtime_error(what), unread(bytes) {}

  /// How much of the item had come, which can still be read. 0 if the input ended between items.
  std::size_t unread;
};

}  // namespace fibloop
