// The work that the service sells.
#pragma once

#include <cstdint>
#include <stop_token>

namespace service {

/// The largest n whose fibonacci number fits in 64 bits.
inline constexpr int largest_n = 93;

/// Takes exponential time on purpose: it stands for any request that keeps the CPU busy.
std::uint64_t fibonacci(int n);

/// The same recursion, which gives up soon after a stop is requested. The result is then wrong.
std::uint64_t fibonacci_unless_stopped(int n, const std::stop_token& stop);

}  // namespace service
