// Runs a test many times, with a cancellation at each point in turn and with the kernel's choices
// made by a seed. It needs no test framework: a test fails by throwing.
#pragma once

#include <functional>
#include <optional>

#include <fibloop/async/spawn.hpp>

namespace fibloop {

struct ExploreOptions {
  /// How many orders of events to try. Each is run once for every step of the task.
  int rounds = 10;
  /// The task is cancelled at each of its first steps up to this one, which is below 10,000.
  int max_steps = 1000;
  /// Makes only this run, and prints its trace. So does FIBLOOP_SEED in the environment.
  std::optional<std::uint64_t> seed{};
  /// A run that takes longer than this on the virtual clock has hung.
  Delay time_limit = std::chrono::hours(24);
  /// For a framework whose checks do not throw: `&testing::Test::HasFailure`.
  std::function<bool()> has_failed{};
};

struct ExplorationFailed : std::runtime_error {
  ExplorationFailed(std::uint64_t failed_seed, std::string_view cause);
  std::uint64_t seed;
};

/// One run of a test.
class Trial {
 public:
  /// Starts the task that is to be cancelled, as `fibloop::spawn` does. A run has one. The promise
  /// gives true if it came to its own end and false if it was cancelled, or rejects with its error.
  template <typename Body>
  Promise<bool> spawn(Body body, SourceLine start = SourceLine::here()) {
    return watch(fibloop::spawn(std::move(body), "explored", start).then([](auto&&...) {}));
  }

  /// A number below `count` that the seed chooses, for the test's own variations.
  virtual std::size_t pick(std::size_t count) = 0;

 protected:
  ~Trial() = default;

 private:
  virtual Promise<bool> watch(Promise<> task) = 0;
};

namespace detail {
std::size_t explore(const std::function<Promise<>(Trial&)>& start, const ExploreOptions& options);
}

/// Runs `test`, a fiber or a coroutine, again and again, each time on a new thread with a loop on a
/// virtual clock. If it takes a `Trial&`, the task that it starts through that is cancelled, and
/// it can then check what is left. Otherwise the test itself is. Returns how many runs it made.
///
/// Throws ExplorationFailed if a run throws, hangs, logs an error, drops a value, or leaves a task
/// or an open descriptor behind.
template <typename Test>
std::size_t explore(const Test& test, const ExploreOptions& options = {},
                    SourceLine place = SourceLine::here()) {
  const auto start = [&](Trial& trial) {
    const auto ignore_value = [](auto&&...) {};
    if constexpr (std::invocable<const Test&, Trial&>) {
      return spawn([&] { return test(trial); }, "test", place).then(ignore_value);
    } else {
      return trial.spawn([&] { return test(); }, place).then(ignore_value);
    }
  };
  return detail::explore(start, options);
}

}  // namespace fibloop
