// What a loop on every core gains for a handler that computes.

#include <memory>

#include <bench/http/computation.hpp>
#include <bench/http/rows.hpp>

namespace bench {
namespace {

using namespace std::chrono_literals;

/// How many steps take that long here.
std::int64_t steps_in(Seconds time) {
  constexpr std::int64_t sample = 10'000'000;
  const auto start = std::chrono::steady_clock::now();
  [[maybe_unused]] const volatile std::uint64_t result = xorshift(sample);
  return static_cast<std::int64_t>(sample * (time / (std::chrono::steady_clock::now() - start)));
}

}  // namespace

std::vector<Row> every_core_rows(Seconds length, const std::vector<int>& cores) {
  const std::int64_t steps = steps_in(100us);
  const Load load{.path = fmt::format("/{}", steps), .text = std::to_string(xorshift(steps))};
  const auto on = [&](const Launch& launch) {
    const auto server = std::make_shared<const Server>(launch);
    return [=] { return apply(load, endpoint_of(*server), length); };
  };
  const char* const ours = FIBLOOP_BIN_DIR "/http_every_core_fibloop";
  const double nearly_linear = 0.9 * static_cast<double>(cores.size());
  return {{"100 µs of computing, on every core",
           {{"fibloop", on({{ours, std::to_string(cores.size())}, cores})},
            {"one loop", on({{ours, "1"}, {cores.front()}}), nearly_linear},
            {"Go", on({{FIBLOOP_BIN_DIR "/http_every_core_go"}, cores}), 1}}}};
}

}  // namespace bench
