// Two plain functions that take turns, on a Fiber that is made from Boost.Context.

#include <cstdio>

#include "fiber.hpp"

void say(char name, int n) {
  std::printf("%c: %d\n", name, n);
  Fiber::suspend();
}

void count_down(char name, int n) {
  for (; n > 0; --n) say(name, n);
}

int main() {
  Fiber a([] { count_down('a', 3); });
  Fiber b([] { count_down('b', 2); });
  while (!a.finished() || !b.finished()) {
    if (!a.finished()) a.resume();
    if (!b.finished()) b.resume();
  }
}
