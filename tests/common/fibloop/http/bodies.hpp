// Bodies that are too large to hold, and the check that nobody held them.
#pragma once

#include <sys/resource.h>

#include <fibloop/http/message.hpp>
#include <support/net.hpp>

namespace support {

inline constexpr std::size_t mebibyte = std::size_t{1} << 20;
// A sanitizer is slow and holds on to freed memory, so there a transfer is shorter and not weighed.
#ifdef FIBLOOP_SANITIZED
inline constexpr bool sanitized = true;
#else
inline constexpr bool sanitized = false;
#endif
inline constexpr std::size_t huge_size = (sanitized ? 128 : 1024) * mebibyte;

/// `size` bytes, a multiple of 64 KiB. `made` counts those that have been asked for.
inline fibloop::http::BodySource filler(std::size_t size, std::size_t& made) {
  return [size, &made] {
    std::string piece(made < size ? mebibyte / 16 : 0, 'x');
    made += piece.size();
    return fibloop::resolved(std::move(piece));
  };
}

inline fibloop::Promise<std::size_t> count_bytes(fibloop::http::BodySource& read) {
  for (std::size_t total = 0;;) {
    const std::string piece = co_await read();
    if (piece.empty()) co_return total;
    total += piece.size();
  }
}

/// Runs a huge transfer, which must neither fill the memory nor stop the loop.
inline void expect_smooth(const std::function<void()>& transfer) {
  const auto peak_memory = [] {
    rusage usage{};
    ::getrusage(RUSAGE_SELF, &usage);
    return static_cast<std::size_t>(usage.ru_maxrss) * 1024;
  };
  const std::size_t before = peak_memory();
  const Heartbeat heartbeat;
  transfer();
  fmt::print("the peak memory grew by {} KiB\n", (peak_memory() - before) / 1024);
  EXPECT_GE(heartbeat.beats(), 5);
  if (sanitized) return;
  EXPECT_LT(peak_memory() - before, 16 * mebibyte);
}

}  // namespace support
