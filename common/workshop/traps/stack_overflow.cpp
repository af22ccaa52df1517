// A function that fits the main thread's stack does not fit a fiber's.

#include <array>
#include <vector>

#include <fibloop/coro/fiber.hpp>

#include "trap.hpp"

constexpr std::size_t mebibyte = std::size_t{1} << 20;

void use_buffer() {
  std::array<char, mebibyte> buffer{};  // On the stack.
  say(fmt::format("  used {} bytes", buffer.size()));
}

void use_buffer_fixed() {
  std::vector<char> buffer(mebibyte);  // On the heap.
  say(fmt::format("  used {} bytes", buffer.size()));
}

int main(int argc, char** argv) {
  const auto work = wants_fix(argc, argv) ? use_buffer_fixed : use_buffer;
  say("on the main stack:");
  work();
  say("in a fiber:");
  fibloop::Fiber<>(work).start();
}
