// Cancelling a timer and arming another in its place while many are pending, as a server does with
// its timeouts.

#include <ev.h>

#include <random>

#include <bench/micro/loads.hpp>
#include <fibloop/loop/loop.hpp>

namespace bench::micro {
namespace {

using std::chrono::milliseconds;

/// What every library is told to do.
class Script {
 public:
  /// A script is long enough to include the clean-up of a queue that cancels lazily.
  Script(std::size_t pending, Timers order) : pending(pending), steps_(4 * pending) {
    std::mt19937 random(1);
    for (std::size_t index = 0; index < steps_.size(); ++index) {
      steps_[index] = order == Timers::at_random ? Step{std::uint32_t(random() % pending),
                                                        std::uint32_t(random() % 600'000)}
                                                 : Step{std::uint32_t(index % pending), 0};
    }
  }

  /// Calls `arm(timer, delay)` for every timer, and then times further calls.
  template <typename Arm>
  double play(Seconds length, Arm arm) const {
    std::int64_t calls = 0;  // Time passes: a millisecond for each thousand.
    const auto delay = [&](Step step) {
      return milliseconds(600'000 + step.extra_ms + calls++ / 1000);
    };
    for (std::size_t timer = 0; timer < pending; ++timer) arm(timer, delay(steps_[timer]));
    const auto batch = [&] {
      for (const Step step : steps_) arm(step.timer, delay(step));
    };
    return double(steps_.size()) * rate_of(length, batch);
  }

  std::size_t pending;

 private:
  struct Step {
    std::uint32_t timer;
    std::uint32_t extra_ms;
  };

  std::vector<Step> steps_;
};

double timers_in_fibloop(const Script& script, Arming call, Seconds length) {
  fibloop::Loop loop;
  const fibloop::TimePoint now = loop.now();
  std::vector<fibloop::Handle> timers(script.pending);
  return script.play(length, [&](std::size_t index, milliseconds delay) {
    timers[index] = call == Arming::at ? loop.at(now + delay, [] {}) : loop.after(delay, [] {});
  });
}

double timers_in_libev(const Script& script, Seconds length) {
  struct ev_loop* const loop = ev_loop_new(0);
  std::vector<ev_timer> timers(script.pending);
  for (ev_timer& timer : timers) ev_init(&timer, [](struct ev_loop*, ev_timer*, int) {});
  const double rate = script.play(length, [&](std::size_t index, milliseconds delay) {
    ev_timer_stop(loop, &timers[index]);
    ev_timer_set(&timers[index], Seconds(delay).count(), 0);
    ev_timer_start(loop, &timers[index]);
  });
  ev_loop_destroy(loop);
  return rate;
}

}  // namespace

Match rearm_timers(std::size_t pending, Timers order, Arming call) {
  const Script script(pending, order);
  return {std::bind_front(timers_in_fibloop, script, call),
          {{"libev", std::bind_front(timers_in_libev, script),
            order == Timers::at_random ? 2.0 : 1.0}}};
}

}  // namespace bench::micro
