// How a fuzz target states a property.
#pragma once

#include <cstdio>
#include <cstdlib>

/// Aborts unless it holds, which makes libFuzzer save the input.
inline void require(bool holds, const char* property) {
  if (holds) return;
  std::fprintf(stderr, "It is not true that %s.\n", property);
  std::abort();
}
