// How workers can fill every core, and yet not delay the loop. A thread that wakes up and finds no
// core free may be left waiting until the kernel's next tick, up to 4 ms later. So a worker offers
// its core to others every 0.1 ms or so.
#pragma once

#include <chrono>
#include <stop_token>
#include <thread>

#include <fibloop/work/thread_pool.hpp>
#include <service/fibonacci.hpp>

namespace capstone {

/// A yield gives up the rest of the time slice. With a long one, workers would get almost nothing
/// beside a busy program.
inline fibloop::PoolOptions pool_options(int workers) {
  return {.workers = workers, .low_priority = true, .time_slice = std::chrono::microseconds(100)};
}

inline std::uint64_t compute_on_worker(int n, const std::stop_token& stop = {}) {
  return service::fibonacci_unless(n, [&stop] {
    std::this_thread::yield();
    return stop.stop_requested();
  });
}

}  // namespace capstone
