// The computation behind every request.
#pragma once

#include <cstdint>
#include <functional>

namespace service {

/// The largest n whose fibonacci number fits in 64 bits.
inline constexpr int largest_n = 93;

/// Takes exponential time on purpose: it stands for any request that keeps the CPU busy.
std::uint64_t fibonacci(int n);

/// The same recursion, which asks every 0.1 ms or so whether to give up. The result is then wrong.
std::uint64_t fibonacci_unless(int n, const std::function<bool()>& should_stop);

}  // namespace service
