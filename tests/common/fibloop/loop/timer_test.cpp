// Timers, on every backend.

#include <malloc.h>

#include <random>

#include <common/fibloop/loop/fixture.hpp>

namespace runtime_test {
namespace {

class Timers : public BackendTest {};
INSTANTIATE_TEST_SUITE_P(On, Timers, backends(), backend_name);

TEST_P(Timers, FireEarliestFirstWithTiesInCreationOrder) {
  loop->after(2s, noting("d")).detach();
  for (const char* word : {"a", "b", "c"}) loop->after(1s, noting(word)).detach();
  loop->run();
  EXPECT_EQ(log, "a b c d");
}

TEST_P(Timers, KeepThatOrderWhileManyAreCancelledAndReplaced) {
  using Timer = std::pair<Duration, int>;  // Its delay, and its place in the order of making.
  std::mt19937 random(1);
  std::vector<Handle> handles(500);
  std::vector<Timer> pending(handles.size());
  std::vector<Timer> fired;
  for (int made = 0; made < 5000; ++made) {
    const std::size_t index = made < std::ssize(handles) ? made : random() % handles.size();
    const Timer timer = pending[index] = {1s * (random() % 100), made};
    handles[index] = loop->after(timer.first, [&fired, timer] { fired.push_back(timer); });
  }
  loop->run();
  std::ranges::sort(pending);
  EXPECT_EQ(fired, pending);
}

TEST_P(Timers, AreNeverEarlyOnTheMonotonicClock) {
  use_real_clock();
  for (const auto delay : {1us, 250us, 1500us, 5000us}) {
    const TimePoint start = std::chrono::steady_clock::now();
    await(sleep(delay));
    EXPECT_GE(std::chrono::steady_clock::now() - start, delay);
  }
}

TEST_P(Timers, KeepFractionsOfAMillisecond) {
  await(sleep(0.25ms));
  EXPECT_EQ(clock.elapsed(), 250us);
}

TEST_P(Timers, ZeroOrNegativeMeansTheNextTickAndHugeMeansNever) {
  loop->after(0s, noting("zero")).detach();
  loop->after(-1h, noting("negative")).detach();
  loop->after(std::chrono::hours::max(), noting("huge")).detach();
  run_one_tick();
  EXPECT_EQ(log, "zero negative");
}

TEST_P(Timers, CancelledByItselfOrAnEarlierOneNeverRunsAgain) {
  Handle first;
  Handle second;
  first = loop->every(1s, [&] {
    first.cancel();
    second.cancel();
    note("first");
  });
  second = loop->after(1s, noting("second"));
  loop->run();
  EXPECT_EQ(log, "first");
}

TEST_P(Timers, ASlowPeriodicCallbackCausesNoBurst) {
  std::vector<Duration> starts;
  Handle periodic;
  periodic = loop->every(10s, [&] {
    starts.push_back(clock.elapsed());
    if (starts.size() == 1) clock.advance(35s);
    if (starts.size() == 4) periodic.cancel();
  });
  loop->run();
  EXPECT_EQ(starts, (std::vector<Duration>{10s, 45s, 55s, 65s}));
}

TEST_P(Timers, ASlowCallbackDoesNotLengthenTheNextSleep) {
  loop->after(1s, [this] { clock.advance(3s); }).detach();
  await(sleep(5s));
  EXPECT_EQ(clock.elapsed(), 5s);
}

TEST_P(Timers, APeriodOfZeroFiresOnceATick) {
  use_real_clock();
  const Handle periodic = loop->every(0s, noting("tick"));
  run_one_tick();
  EXPECT_EQ(log, "tick");
}

TEST_P(Timers, CancelledOnesDoNotPileUpBehindALiveOne) {
  const Handle live = loop->after(1s, [] {});
  const auto allocated = [] { return ::mallinfo2().uordblks + ::mallinfo2().hblkhd; };
  const std::size_t before = allocated();
  for (int count = 0; count < 50'000; ++count) loop->after(1h, [] {}).cancel();
  EXPECT_LT(allocated(), before + 100'000);
}

}  // namespace
}  // namespace runtime_test
