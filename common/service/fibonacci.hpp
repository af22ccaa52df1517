// The work that the service sells.
#pragma once

#include <cstdint>

namespace service {

/// The largest n whose fibonacci number fits in 64 bits.
inline constexpr int largest_n = 93;

/// Takes exponential time on purpose: it stands for any request that keeps the CPU busy.
std::uint64_t fibonacci(int n);

}  // namespace service
