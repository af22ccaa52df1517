// Heavy requests are sorted by size into lanes. Each lane has its own queue and its own workers, so
// a short job never queues behind a long one. When several lanes are busy, the kernel shares the
// cores among them, so no lane starves.
#pragma once

#include <array>
#include <string_view>

#include <service/fibonacci.hpp>

namespace capstone {

struct Lane {
  std::string_view name;
  int largest_n;
};

/// Ten more in n is over a hundred times the work: about 1 ms at 29, and 0.1 s at 39.
inline constexpr std::array lanes{Lane{"short", 29}, Lane{"medium", 39},
                                  Lane{"long", service::largest_n}};

/// An index into `lanes`.
constexpr std::size_t lane_of(int n) {
  std::size_t index = 0;
  while (n > lanes[index].largest_n) ++index;
  return index;
}

}  // namespace capstone
