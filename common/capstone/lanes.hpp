// Heavy requests are sorted by size into lanes, like customers at the tills. Each lane has its own
// queue and its own workers, so a short job never queues behind a long one. When several lanes are
// busy, the kernel shares the cores among them, so no lane starves.
#pragma once

#include <array>
#include <chrono>
#include <string_view>

#include <fibloop/work/thread_pool.hpp>
#include <service/fibonacci.hpp>

namespace capstone {

struct Lane {
  std::string_view name;
  int largest_n;
  /// A thread that wakes up preempts those with longer slices. The loop's is about 1 to 3 ms.
  std::chrono::milliseconds time_slice;

  fibloop::PoolOptions pool_options(int workers) const {
    return {.workers = workers, .low_priority = true, .time_slice = time_slice};
  }
};

/// Ten more in n is over a hundred times the work: about 1 ms at 29, and 0.1 s at 39.
inline constexpr std::array lanes{
    Lane{"short", 29, std::chrono::milliseconds(5)},
    Lane{"medium", 39, std::chrono::milliseconds(100)},
    Lane{"long", service::largest_n, std::chrono::milliseconds(100)},
};

/// An index into `lanes`.
constexpr std::size_t lane_of(int n) {
  std::size_t index = 0;
  while (n > lanes[index].largest_n) ++index;
  return index;
}

}  // namespace capstone
