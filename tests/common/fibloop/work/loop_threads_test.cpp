// Where other threads meet the loop: posting, signals and the stall detector, on every backend.

#include <sys/eventfd.h>

#include <csignal>
#include <future>
#include <thread>

#include <common/fibloop/loop/fixture.hpp>

namespace runtime_test {
namespace {

class LoopAndThreads : public BackendTest {
 protected:
  LoopAndThreads() { use_real_clock(); }
};
INSTANTIATE_TEST_SUITE_P(On, LoopAndThreads, backends(), backend_name);

TEST_P(LoopAndThreads, EveryPostRunsOnTheLoopsThreadInItsSendersOrder) {
  constexpr int posts = 2000;
  std::array<int, 3> received{};
  int left = posts * received.size();
  Handle waiting = loop->keep_alive();
  std::vector<std::jthread> senders;
  senders.reserve(received.size());
  for (int& count : received) {
    senders.emplace_back([&] {
      for (int index = 0; index < posts; ++index) {
        loop->post([&, index] {
          EXPECT_EQ(Loop::existing(), &*loop);
          EXPECT_EQ(count++, index);
          if (--left == 0) waiting.cancel();
        });
      }
    });
  }
  loop->run();
  EXPECT_EQ(left, 0);
}

TEST_P(LoopAndThreads, APostAfterTheLoopHasGoneNeverRuns) {
  const auto mailbox = loop->mailbox();
  use_real_clock();
  std::thread([&] { mailbox->post(noting("late")); }).join();
  loop->run();
  EXPECT_EQ(log, "");
}

TEST_P(LoopAndThreads, AnotherThreadGetsADefaultLoopOfItsOwn) {
  std::thread([this] {
    EXPECT_NE(&Loop::current(), &*loop);
    spawn([this] {
      const os::ScopeExit guard(noting("unwound"));
      await(sleep(1h));
    }).detach();
    await(spawn(noting("ran")));
  }).join();
  EXPECT_EQ(log, "ran unwound");
}

TEST_P(LoopAndThreads, ASignalOnAnyThreadRunsEachListenerOnce) {
  const Handle first = loop->on_signal(SIGUSR1, noting("first"));
  const Handle second = loop->on_signal(SIGUSR1, noting("second"));
  const auto arrived = signalled(SIGUSR1);
  std::jthread raiser([] { std::raise(SIGUSR1); });
  await(arrived);
  raiser.join();
  run_one_tick();
  EXPECT_EQ(log, "first second");
}

TEST_P(LoopAndThreads, RemovingTheLastListenerRestoresTheEarlierDisposition) {
  std::signal(SIGUSR2, SIG_IGN);
  Handle first = loop->on_signal(SIGUSR2, noting("first"));
  Handle second = loop->on_signal(SIGUSR2, noting("second"));
  first.cancel();
  std::raise(SIGUSR2);
  run_one_tick();
  second.cancel();
  EXPECT_EQ(log, "second");
  EXPECT_EQ(std::signal(SIGUSR2, SIG_DFL), SIG_IGN);
  EXPECT_THROW(signalled(SIGKILL).detach(), std::invalid_argument);
}

TEST_P(LoopAndThreads, ASignalThatInterruptsTheSleepFiresNoTimerOrWatcher) {
  const auto silent = os::Descriptor(::eventfd(0, 0));
  const Handle watcher = loop->watch(silent.number(), os::Direction::read, noting("input"));
  const auto arrived = signalled(SIGUSR1);
  const TimePoint start = loop->now();
  const std::jthread interrupter([target = ::pthread_self()] {
    std::this_thread::sleep_for(20ms);
    ::pthread_kill(target, SIGUSR1);
  });
  await(sleep(50ms));
  EXPECT_GE(loop->now() - start, 50ms);
  await(arrived);
  EXPECT_EQ(log, "");
}

TEST_P(LoopAndThreads, AStallIsReportedWithItsDurationAndActivityWhileItStillBlocks) {
  std::promise<Stall> report;
  await(spawn(
      [&] {
        loop->detect_stalls(20ms, [&](const Stall& stall) { report.set_value(stall); });
        const Activity activity("the culprit");
        const Stall stall = report.get_future().get();
        EXPECT_EQ(stall.culprit, "the culprit");
        EXPECT_GE(stall.duration, 20ms);
      },
      "a task"));
  loop.reset();
}

TEST_P(LoopAndThreads, AStallNamesTheBlockingTaskAndIdleWaitingIsNone) {
  std::atomic<int> stalls = 0;
  std::string culprit;
  loop->detect_stalls(300ms, [&](const Stall& stall) {
    culprit = stall.culprit;
    ++stalls;
    stalls.notify_one();
  });
  await(spawn([] { await(sleep(400ms)); }, "sleeper"));
  await(spawn([&] { stalls.wait(0); }, "blocker"));
  loop.reset();
  EXPECT_EQ(stalls, 1);
  EXPECT_EQ(culprit, "blocker");
}

}  // namespace
}  // namespace runtime_test
