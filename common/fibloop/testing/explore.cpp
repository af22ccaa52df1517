#include <fibloop/testing/explore.hpp>

#include <charconv>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <random>
#include <thread>

#include <fibloop/async/events.hpp>
#include <fibloop/async/run.hpp>
#include <fibloop/async/task_dump.hpp>

namespace fibloop {
namespace {

/// A seed is a round times this, plus the step at which the task is cancelled. So the runs of one
/// round are the same up to their cancellation.
constexpr std::uint64_t steps_per_round = 10'000;

using StartTest = std::function<Promise<>(Trial&)>;

std::ptrdiff_t open_descriptors() {
  return std::ranges::distance(std::filesystem::directory_iterator("/proc/self/fd"));
}

class Run final : public Trial, private detail::Explorer {
 public:
  Run(std::uint64_t seed, const ExploreOptions& options)
      : seed_(seed), options_(options), random_(seed / steps_per_round) {}

  /// Throws ExplorationFailed. Returns whether it got as far as its cancellation.
  bool perform(const StartTest& start, bool traced) {
    const std::ptrdiff_t descriptors = open_descriptors();
    std::thread([&] { perform_on_this_thread(start, traced); }).join();
    if (const std::ptrdiff_t leaked = open_descriptors() - descriptors; leaked > 0) {
      fail(fmt::format("descriptors are left open: {}", leaked));
    }
    if (options_.has_failed && options_.has_failed()) fail("a check of the test's has failed");
    if (failure_) throw ExplorationFailed(seed_, *failure_);
    return has_cancelled_;
  }

  std::size_t pick(std::size_t count) override {
    if (count == 0) throw std::invalid_argument("cannot pick a number below 0");
    return random_() % count;
  }

 private:
  void perform_on_this_thread(const StartTest& start, bool traced) {
    if (traced) {
      trace::set_hook([](const trace::Event& event) {
        std::fputs((trace::describe(event) + '\n').c_str(), stderr);
      });
    }
    on_unobserved_error([this](const std::exception_ptr& error) { fail(message_of(error)); });
    active = this;
    try {
      VirtualClock clock;
      const Loop loop({.clock = &clock, .spin = false});
      const os::ScopeExit forget([this] { task_.reset(); });
      fibloop::run([&] { supervise(start); });
    } catch (...) {
      fail(message_of(std::current_exception()));
    }
  }

  void supervise(const StartTest& start) {
    const Promise<> test = start(*this);
    Handle limit = Loop::current().after(options_.time_limit, [] {
      throw TimedOut("it has reached the time_limit:\n" + dump_tasks());
    });
    limit.set_background();
    await(test);
    await(sleep(Delay()));  // Tasks that are about to end may do so.
    const auto is_left = [](const detail::Task* task) { return task != detail::Task::current(); };
    if (std::ranges::any_of(detail::Task::all(), is_left)) {
      fail("a task outlives the test:\n" + dump_tasks());
    }
  }

  Promise<bool> watch(Promise<> task) override {
    if (task_)
      throw std::logic_error("a Trial starts only one task: start the others with spawn()");
    task_ = task;
    return task.then([] { return true; })
        .catch_error<Cancelled>([this](const Cancelled& /*request*/) {
          if (!has_cancelled_) throw Cancelled();  // It was not ours.
          return false;
        });
  }

  void handle_step() override {
    if (!task_ || !task_->pending() || ++steps_ != seed_ % steps_per_round) return;
    trace::note("is at step {}, where the explored task is cancelled", steps_);
    has_cancelled_ = true;
    task_->cancel();
  }

  // Half of them are whole. Of the others, one byte is as likely as some thousands.
  std::size_t pick_portion(std::size_t size) override {
    if (pick(2) == 0) return size;
    return 1 + pick(std::min(size, std::size_t{1} << pick(17)));
  }

  void fail(std::string cause) {
    if (!failure_) failure_ = std::move(cause);
  }

  std::uint64_t seed_;
  const ExploreOptions& options_;
  std::mt19937_64 random_;
  std::optional<Promise<>> task_;
  std::uint64_t steps_ = 0;
  bool has_cancelled_ = false;
  std::optional<std::string> failure_;
};

std::optional<std::uint64_t> seed_in_environment() {
  const char* const variable = std::getenv("FIBLOOP_SEED");
  const std::string_view text = variable != nullptr ? variable : "";
  if (text.empty()) return std::nullopt;
  std::uint64_t seed = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), seed);
  if (error == std::errc() && end == text.end()) return seed;
  throw std::invalid_argument(fmt::format("FIBLOOP_SEED must be a whole number, not {:?}", text));
}

}  // namespace

ExplorationFailed::ExplorationFailed(std::uint64_t failed_seed, std::string_view cause)
    : std::runtime_error(
          fmt::format("seed {0} fails, and FIBLOOP_SEED={0} replays it: {1}", failed_seed, cause)),
      seed(failed_seed) {}

std::size_t detail::explore(const StartTest& start, const ExploreOptions& options) {
  if (options.rounds < 1 || options.max_steps < 1 ||
      std::cmp_greater_equal(options.max_steps, steps_per_round)) {
    throw std::invalid_argument("exploring needs at least one round, and max_steps from 1 to 9999");
  }
  if (const auto seed = options.seed ? options.seed : seed_in_environment()) {
    Run(*seed, options).perform(start, /*traced=*/true);
    return 1;
  }
  std::size_t runs = 0;
  for (int round = 1; round <= options.rounds; ++round) {
    // The first run in which the task ends before its step is the one with no cancellation.
    for (int step = 1; step <= options.max_steps; ++step) {
      ++runs;
      if (!Run(round * steps_per_round + step, options).perform(start, /*traced=*/false)) break;
    }
  }
  return runs;
}

}  // namespace fibloop
