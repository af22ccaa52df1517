// Work for a handler. Each step needs the one before, so it takes as long in any language.
#pragma once

#include <cstdint>

namespace bench {

inline std::uint64_t xorshift(std::int64_t steps) {
  std::uint64_t state = 1;
  for (std::int64_t step = 0; step < steps; ++step) {
    state ^= state << 13;
    state ^= state >> 7;
    state ^= state << 17;
  }
  return state;
}

}  // namespace bench
