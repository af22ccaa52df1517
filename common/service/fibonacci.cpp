#include <service/fibonacci.hpp>

namespace service {

// Inlined into itself, the compiler would merge repeated calls and so skip much of the load.
// The fixed alignment keeps its speed the same in every program that links it.
[[gnu::noinline, gnu::aligned(64)]] std::uint64_t fibonacci(int n) {
  return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
}

// Only the calls near the root look at the token: one in about 100,000, every 0.1 ms or so.
std::uint64_t fibonacci_unless_stopped(int n, const std::stop_token& stop) {
  if (n < 25) return fibonacci(n);
  if (stop.stop_requested()) return 0;
  return fibonacci_unless_stopped(n - 1, stop) + fibonacci_unless_stopped(n - 2, stop);
}

}  // namespace service
