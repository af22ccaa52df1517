// Two coroutines on a Generator that is made from the language's own parts.

#include <cstdio>

#include "generator.hpp"

Generator countdown(int n) {
  for (; n > 0; --n) co_yield n;
}

Generator running_total() {
  for (int total = 0;;) {
    const int sent = co_yield total;
    total += sent;
  }
}

int main() {
  Generator numbers = countdown(3);
  while (const std::optional<int> n = numbers.resume()) std::printf("%d\n", *n);

  Generator totals = running_total();
  totals.resume();  // To its first co_yield, where it can be sent something.
  for (const int n : {10, 20}) std::printf("total: %d\n", totals.resume(n).value_or(-1));
}
