// Runs the same program several times over, each with a thread and a loop of its own.
#pragma once

#include <functional>

#include <fibloop/async/run.hpp>
#include <fibloop/os/process.hpp>

namespace fibloop {

struct EveryCoreOptions {
  int loops = os::usable_cores();
  LoopOptions loop{};
  Delay grace = std::chrono::seconds(5);  ///< As for `run`.
};

/// Which loop of `run_on_every_core` this is, from 0. Anywhere else it is 0.
int loop_index();

namespace detail {
void run_loops(const std::function<Ref<StateBase>()>& start_main, const EveryCoreOptions& options);
}

/// Like `run`, once for each core, and returns when all have ended. Listeners that the loops open
/// on the same address share its connections, and a signal reaches every loop that listens for it.
/// If one loop fails, the others' main tasks are cancelled, and the first error is thrown.
///
/// All threads call the same `main_task`. Whatever belongs to a loop, such as a server, a pool or a
/// client, must be made inside it.
template <typename Body>
void run_on_every_core(const Body& main_task, const EveryCoreOptions& options = {},
                       SourceLine start = SourceLine::here()) {
  static_assert(std::invocable<const Body&>,
                "run_on_every_core takes a function with no parameters. It must not be mutable, "
                "since several threads call it at once");
  const auto start_main = [&]() -> detail::Ref<detail::StateBase> {
    return detail::start_main_task([&main_task] { return main_task(); }, start);
  };
  detail::run_loops(start_main, options);
}

}  // namespace fibloop
