#include <fibbench/compare/contenders.hpp>

#include <algorithm>
#include <cctype>
#include <filesystem>
#include <stdexcept>

#include <fmt/format.h>

#include <fibbench/driver/process.hpp>

namespace bench {

constexpr Seconds time_to_compile{0.3};

std::string Contender::remedy() const {
  const std::string command = suite == Suite::peers ? "run make compare-peers" : "run make compare";
  return package.empty() ? command : fmt::format("install {} and {}", package, command);
}

std::vector<Contender> all_contenders(const Machine& machine) {
  using enum Suite;
  const std::string workers = std::to_string(machine.cores.size());
  // clang-format off
  std::vector<Contender> contenders{
      {"stage1", "blocking calls", stages, {"stage1_blocking"}},
      {"stage2", "generators that take turns", stages, {"stage2_generators"}},
      {"stage3", "generators and select", stages, {"stage3_select_scheduler"}},
      {"stage4", "fibers and select", stages, {"stage4_fibers"}},
      {"stage5-select", "AsyncSocket on select", stages,
       {"stage5_async_socket", "--poller", "select"}},
      {"stage5-epoll", "AsyncSocket on epoll", both,
       {"stage5_async_socket", "--poller", "epoll"}},
      {"stage6", "timers", stages, {"stage6_timers"}},
      {"stage7", "promises", stages, {"stage7_promises"}},
      {"stage8", "streams that gather replies", stages, {"stage8_streams"}},
      {"stage9", "a worker for every core", stages, {"stage9_workers"}},
      {"stage10", "workers whose jobs can be cancelled", stages, {"stage10_cancellation"}},
      {.name = "capstone", .description = "the runtime, with workers in three lanes",
       .suite = both, .command = {"capstone"}, .pinned_after_start = true},
      {.name = "capstone-nospin", .description = "the capstone without brief polling",
       .suite = peers, .command = {"capstone", "--spin", "off"}, .pinned_after_start = true},
      {.name = "coroutine", .description = "the runtime, a plain coroutine per connection",
       .suite = peers, .command = {"peer_coroutine"}, .pinned_after_start = true},
      {.name = "fiber", .description = "the runtime, a plain fiber per connection", .suite = peers,
       .command = {"peer_fiber"}, .simulates_io = true, .pinned_after_start = true},
      {"floor", "a bare epoll loop", both, {"peer_epoll"}},
      {"libuv", "libuv, with its default of 4 workers", peers, {"peer_libuv"}, "libuv1-dev"},
      {"libuv-matched", "libuv, with a worker for every core", peers,
       {"peer_libuv", "--workers", workers}, "libuv1-dev"},
      {"asio", "Boost.Asio coroutines and a thread pool", peers, {"peer_asio"}},
      {"threads", "a thread per connection", peers, {"peer_threads"}},
      {.name = "workers", .description = "50 blocking worker processes", .suite = peers,
       .command = {"peer_workers"}, .simulates_io = true},
      {"go", "a goroutine per connection", peers, {"peer_go"}, "golang-go"},
      {.name = "node", .description = "Node.js and worker threads", .suite = peers,
       .command = {"peer_node"}, .package = "nodejs", .warm_up = time_to_compile},
      {"python", "asyncio and a process pool", peers, {"peer_python"}, "python3"},
  };
  // clang-format on
  const auto programs = std::filesystem::read_symlink("/proc/self/exe").parent_path();
  for (Contender& contender : contenders) {
    contender.command[0] = programs / contender.command[0];
    contender.command.insert(contender.command.end(), {"--port", "0"});
  }
  return contenders;
}

Contender own_contender(const std::string& definition, const std::vector<Contender>& others) {
  const std::size_t longest_name = 15;  // The width of a table's first column.
  const std::size_t equals = definition.find('=');
  const std::string name = definition.substr(0, equals);
  const std::string command = equals == std::string::npos ? "" : definition.substr(equals + 1);
  const auto suits_a_name = [](unsigned char byte) {
    return std::isalnum(byte) != 0 ||
           std::string_view("-_.+").find(char(byte)) != std::string::npos;
  };
  if (name.empty() || name.size() > longest_name || !std::ranges::all_of(name, suits_a_name) ||
      command.empty()) {
    throw std::runtime_error(fmt::format(
        "--server must be NAME=COMMAND, with a name of up to {} letters, digits or -_.+, not {:?}",
        longest_name, definition));
  }
  if (std::ranges::count(others, name, &Contender::name) > 0) {
    throw std::runtime_error(
        fmt::format("there is a server named {} already; choose another name", name));
  }

  Contender contender{.name = name,
                      .description = command,
                      .command = {"/bin/sh", "-c", command},
                      .warm_up = time_to_compile};
  try {
    const Server server({contender.command});
  } catch (const std::exception& error) {
    throw std::runtime_error(
        fmt::format("cannot start {} with {:?}: {}", name, command, error.what()));
  }
  return contender;
}

}  // namespace bench
