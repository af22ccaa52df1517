// The explorer itself: it must find faults that have been planted, and replay them.

#include <fibloop/testing/explore.hpp>

#include <fcntl.h>

#include <set>

#include <gmock/gmock.h>

#include <fibloop/fibloop.hpp>

namespace {

using namespace fibloop;
using namespace std::chrono_literals;
using testing::HasSubstr;

void require(bool condition, const char* fault) {
  if (!condition) throw std::logic_error(fault);
}

template <typename Test>
std::string fault_in(const Test& test, const ExploreOptions& options = {}) {
  try {
    explore(test, options);
  } catch (const ExplorationFailed& failure) {
    return failure.what();
  }
  return "no fault";
}

/// It takes a job, and may be cancelled before it has passed that on.
void lose_a_job(Trial& trial) {
  const Channel<int> jobs(1);
  const Channel<int> done(1);
  await(jobs.send(1));
  await(trial.spawn([&] { await(done.send(*await(jobs.receive()))); }));
  require(jobs.size() + done.size() == 1, "a job is lost");
}

TEST(Explore, FindsAnItemThatACancellationLoses) {
  EXPECT_THAT(fault_in(lose_a_job), HasSubstr("a job is lost"));
}

TEST(Explore, FindsARaceThatTakesTwoItemsAndGivesOne) {
  const auto test = [] {
    const Channel<int> channel(2);
    for (const int item : {1, 2}) await(channel.send(item));
    await(race(Promise(channel.receive()), Promise(channel.receive())));
  };
  EXPECT_THAT(fault_in(test), HasSubstr("is dropped"));
}

TEST(Explore, FindsACallThatReportsCancellationAndHasHadItsEffect) {
  const auto test = [](Trial& trial) {
    const Channel<int> channel(1);
    const bool sent = await(trial.spawn([&] { await(shield(channel.send(1))), yield(); }));
    require(channel.size() == (sent ? 1 : 0), "it was sent all the same");
  };
  EXPECT_THAT(fault_in(test), HasSubstr("sent all the same"));
}

TEST(Explore, FindsAReaderThatTakesOneReadForOneMessage) {
  const auto test = [](Trial& /*trial*/) {
    auto [near, far] = socket_pair();
    AsyncSocket(std::move(near)).write("hello, world");
    require(AsyncSocket(std::move(far)).read() == "hello, world", "half a message");
  };
  EXPECT_THAT(fault_in(test), HasSubstr("half a message"));
}

TEST(Explore, FindsAChildThatOutlivesItsParentALeakedDescriptorAndAHang) {
  EXPECT_THAT(fault_in([] { await(shield(spawn([] { await(sleep(1s)); }, "orphan"))); }),
              testing::ContainsRegex("outlives.*orphan"));
  const auto leak = [] {
    const int file = ::open("/dev/null", O_RDONLY);
    await(sleep(1s));
    ::close(file);
  };
  EXPECT_THAT(fault_in(leak), HasSubstr("descriptors are left open: 1"));
  const auto hang = [] {
    auto [near, far] = socket_pair();
    AsyncSocket(std::move(near)).read();
  };
  EXPECT_THAT(fault_in(hang),
              testing::ContainsRegex("time_limit.*explore_test.cpp:[0-9]+ for input"));
  EXPECT_THAT(fault_in([] { await(Deferred<>().promise()); }), HasSubstr("deadlock"));
}

TEST(Explore, TriesEveryOrderOfSocketsThatAreReadyTogether) {
  std::set<std::string> orders;
  const auto test = [&](Trial& /*trial*/) {
    std::string order;
    std::vector<Connection> connections;
    std::vector<Promise<>> ready;
    for (const char name : {'a', 'b', 'c'}) {
      auto [near, far] = socket_pair();
      far->try_write("x");
      ready.push_back(readable(near->number()).then([&order, name] { order += name; }));
      connections.push_back(std::move(near));
    }
    await(all(ready));
    orders.insert(order);
  };
  EXPECT_EQ(explore(test, {.rounds = 100}), 100);
  EXPECT_EQ(orders.size(), 6);
}

TEST(Explore, CancelsACoroutineAtEachOfItsWaitsAndThenLetsItFinish) {
  std::set<int> reached;
  explore([&]() -> Promise<> {
    int waits = 0;
    const os::ScopeExit record([&] { reached.insert(waits); });
    for (; waits < 3; ++waits) co_await sleep(1h);
  });
  EXPECT_THAT(reached, testing::ElementsAre(0, 1, 2, 3));
}

TEST(Explore, ASeedReplaysItsRunWithATrace) {
  const std::string fault = fault_in(lose_a_job);
  const std::string seed = fault.substr(fault.find("FIBLOOP_SEED=") + 13, 5);
  ::setenv("FIBLOOP_SEED", seed.c_str(), 1);
  std::set<std::string> traces;
  for (int count = 0; count < 2; ++count) {
    testing::internal::CaptureStderr();
    EXPECT_EQ(fault_in(lose_a_job), fault);
    traces.insert(testing::internal::GetCapturedStderr());
  }
  EXPECT_THAT(traces, testing::ElementsAre(HasSubstr("where the explored task is cancelled")));
  ::setenv("FIBLOOP_SEED", "soon", 1);
  EXPECT_THROW(explore(lose_a_job), std::invalid_argument);
  ::unsetenv("FIBLOOP_SEED");
  testing::internal::CaptureStderr();
  EXPECT_EQ(fault_in(lose_a_job, {.seed = std::stoull(seed)}), fault);
  EXPECT_THAT(traces, testing::Contains(testing::internal::GetCapturedStderr()));
}

TEST(Explore, AsksAFrameworkWhetherACheckHasFailed) {
  EXPECT_THAT(fault_in([] {}, {.has_failed = [] { return true; }}), HasSubstr("a check"));
  EXPECT_THROW(explore([] {}, {.rounds = 0}), std::invalid_argument);
}

TEST(AVirtualClock, WaitsForAPoolJobButNotPastADeadline) {
  VirtualClock clock;
  const Loop loop({.clock = &clock});
  ThreadPool pool;
  await(timeout(pool.submit([] { std::this_thread::sleep_for(20ms); }), 1h));
  EXPECT_EQ(clock.elapsed(), 0s);
  const auto endless = [](const std::stop_token& stop) {
    while (!stop.stop_requested()) std::this_thread::yield();
  };
  EXPECT_THROW(await(timeout(pool.submit(endless), 10ms)), TimedOut);
  EXPECT_EQ(clock.elapsed(), 10ms);
}

}  // namespace
