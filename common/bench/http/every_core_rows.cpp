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
  const auto start = [](const Launch& launch) { return std::make_shared<const Server>(launch); };
  const char* const ours = FIBLOOP_BIN_DIR "/http_every_core_fibloop";
  const auto every_loop = start({{ours, std::to_string(cores.size())}, cores});
  const auto one_loop = start({{ours, "1"}, {cores.front()}});
  const auto go = start({{FIBLOOP_BIN_DIR "/http_every_core_go"}, cores});

  const auto row = [&](const char* name, int depth) {
    const Load load{Load::Kind::requests, fmt::format("/{}", steps),
                    std::to_string(xorshift(steps)), depth};
    const auto on = [&](const std::shared_ptr<const Server>& server) {
      return [=] { return apply(load, endpoint_of(*server), length); };
    };
    const double nearly_linear = 0.9 * static_cast<double>(cores.size());
    return Row{name,
               {{"fibloop", on(every_loop)},
                {"one loop", on(one_loop), nearly_linear},
                {"Go", on(go), 1}}};
  };
  // The load has to run on one of those cores too. It takes less of it if it pipelines.
  return {row("100 µs of computing, on every core", 1), row("on every core, 4 pipelined", 4)};
}

}  // namespace bench
