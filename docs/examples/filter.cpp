// Copies standard input to standard output, however large the one and however slow the other.
// Usage: example_filter <INPUT | READER

#include <fmt/format.h>

#include <fibloop/io.hpp>

using namespace fibloop;

void copy() {
  AsyncSocket input(standard_input());
  AsyncSocket output(standard_output());
  // `write` waits while the reader is behind, so memory stays flat.
  for (std::string bytes = input.read(); !bytes.empty(); bytes = input.read()) output.write(bytes);
}

int main() try {
  run(copy);  // It returns when the last byte has gone out, and throws if that fails.
} catch (const std::exception& error) {
  fmt::print(stderr, "error: {}\n", error.what());
  return 1;
}
