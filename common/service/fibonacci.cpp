#include <service/fibonacci.hpp>

namespace service {

// Inlined into itself, the compiler would merge repeated calls and so skip much of the load.
// The fixed alignment keeps its speed the same in every program that links it.
[[gnu::noinline, gnu::aligned(64)]] std::uint64_t fibonacci(int n) {
  return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
}

}  // namespace service
