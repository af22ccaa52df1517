#include <service/fibonacci.hpp>

namespace service {

// If the compiler inlined it into itself, it would merge repeated calls and skip much of the load.
// The fixed alignment keeps its speed the same in every program that links it.
[[gnu::noinline, gnu::aligned(64)]] std::uint64_t fibonacci(int n) {
  return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
}

// Only the calls near the root of the recursion call `should_stop`: one in about 100,000.
std::uint64_t fibonacci_unless(int n, const std::function<bool()>& should_stop) {
  if (n < 25) return fibonacci(n);
  if (should_stop()) return 0;
  return fibonacci_unless(n - 1, should_stop) + fibonacci_unless(n - 2, should_stop);
}

}  // namespace service
