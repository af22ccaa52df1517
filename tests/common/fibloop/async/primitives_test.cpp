// Event, WaitGroup, Semaphore, Mutex and Channel.

#include <common/fibloop/loop/fixture.hpp>

namespace runtime_test {
namespace {

class Primitives : public LoopTest {
 protected:
  /// Waits for `start()` in each of the three styles, in turn, and notes who got through.
  template <typename Start>
  Promise<> wait_in_every_style(Start start) {
    const Promise<> fiber = spawn([=, this] {
      [[maybe_unused]] const auto held = await(start());
      note("fiber");
    });
    const Promise<> coroutine = spawn([=, this]() -> Promise<> {
      [[maybe_unused]] const auto held = co_await start();
      note("coroutine");
    });
    const Promise<> chain = resolved().then(start).then([this](auto&&) { note("then"); });
    return all(std::vector{fiber, coroutine, chain});
  }
};

TEST_F(Primitives, AnEventWakesAllInOrderEvenIfItIsResetAtOnce) {
  Event event;
  const auto waiters = wait_in_every_style([&] { return event.wait().then([] { return 0; }); });
  EXPECT_THROW(await(timeout(event.wait(), 1s)), TimedOut);
  event.set();
  EXPECT_FALSE(event.wait().pending());
  event.reset();
  await(waiters);
  EXPECT_EQ(log, "fiber coroutine then");
  EXPECT_TRUE(event.wait().pending());
}

TEST_F(Primitives, AWaitGroupResolvesWhenTheLastOneLeaves) {
  WaitGroup group;
  EXPECT_FALSE(group.wait().pending());
  group.add();
  group.add();
  const Promise<> emptied = group.wait();
  group.done();
  EXPECT_TRUE(emptied.pending());
  group.done();
  EXPECT_FALSE(emptied.pending());
  EXPECT_THROW(group.done(), std::logic_error);
}

TEST_F(Primitives, AMutexGoesToItsWaitersInOrderAndNotToANewcomer) {
  Mutex mutex;
  Permit held = await(mutex.lock());
  const auto waiters = wait_in_every_style([&] { return mutex.lock(); });
  await(sleep(1s));
  EXPECT_EQ(log, "");
  held.release();
  EXPECT_FALSE(mutex.try_lock());
  await(waiters);
  EXPECT_EQ(log, "fiber coroutine then");
  EXPECT_TRUE(mutex.try_lock());
}

TEST_F(Primitives, NoCancellationOrRaceLosesAPermit) {
  Semaphore semaphore(2);
  const Promise<Permit> either = race(semaphore.acquire(), semaphore.acquire());
  Permit first = await(either);
  EXPECT_EQ(semaphore.available(), 1);

  Permit second = await(semaphore.acquire());
  EXPECT_THROW(std::ignore = await(timeout(semaphore.acquire(), 1s)), TimedOut);
  EXPECT_EQ(semaphore.waiting(), 0);

  const auto granted_then_cancelled = spawn([&] {
    const Permit permit = await(semaphore.acquire());
    await(sleep(1h));
  });
  await(sleep(1s));
  first.release();
  granted_then_cancelled.cancel();
  EXPECT_THROW(await(granted_then_cancelled), Cancelled);
  second = {};
  EXPECT_EQ(semaphore.available(), 2);
}

TEST_F(Primitives, APermitMayOutliveItsSemaphoreWhoseWaitersAreCancelled) {
  std::optional<Semaphore> semaphore(std::in_place, 1);
  const Permit held = await(semaphore->acquire());
  const Promise<Permit> waiter = semaphore->acquire();
  semaphore.reset();
  EXPECT_EQ(error_of(waiter.then([](Permit) {})), "cancelled");
  EXPECT_THROW(Semaphore(0), std::invalid_argument);
}

TEST_F(Primitives, AChannelServesReceiversInOrder) {
  const Channel<int> channel(0);
  const auto receivers = wait_in_every_style([=] { return channel.receive(); });
  await(sleep(1s));
  for (int item = 0; item < 3; ++item) await(channel.send(item));
  await(receivers);
  EXPECT_EQ(log, "fiber coroutine then");
}

TEST_F(Primitives, AFullChannelMakesSendersWaitInOrderAndACancelledOneSendsNothing) {
  for (const std::size_t capacity : {0, 1, 2}) {
    const Channel<std::unique_ptr<std::size_t>> channel(capacity);
    std::vector<Promise<>> sends;
    while (sends.size() < 5)
      sends.push_back(channel.send(std::make_unique<std::size_t>(sends.size())));
    EXPECT_EQ(std::ranges::count_if(sends, &Promise<>::pending), 5 - capacity);
    sends[3].cancel();
    for (const std::size_t expected : {0, 1, 2, 4}) EXPECT_EQ(**await(channel.receive()), expected);
    EXPECT_EQ(channel.size(), 0);
  }
}

TEST_F(Primitives, AClosedChannelGivesWhatItHoldsAndRefusesMore) {
  const Channel<int> channel(1);
  await(channel.send(1));
  const Promise<> waiting = channel.send(2);
  channel.close();
  EXPECT_THROW(await(waiting), ChannelClosed);
  EXPECT_THROW(await(channel.send(3)), ChannelClosed);
  EXPECT_EQ(await(channel.receive()), 1);
  EXPECT_EQ(await(channel.receive()), std::nullopt);
}

TEST_F(Primitives, TrySendAndTryReceiveNeverWait) {
  const Channel<std::unique_ptr<int>> channel(1);
  EXPECT_FALSE(channel.try_receive());
  EXPECT_TRUE(channel.try_send(std::make_unique<int>(1)));
  auto second = std::make_unique<int>(2);
  EXPECT_FALSE(channel.try_send(std::move(second)));
  const Promise<> sent = channel.send(std::move(second));  // NOLINT(bugprone-use-after-move)
  EXPECT_EQ(**channel.try_receive(), 1);
  channel.close();
  EXPECT_EQ(**channel.try_receive(), 2);
  EXPECT_FALSE(channel.try_send(std::make_unique<int>(3)));
}

TEST_F(Primitives, WithNoCapacityTheyNeedSomebodyWhoWaitsAtTheOtherEnd) {
  const Channel<int> channel(0);
  EXPECT_FALSE(channel.try_send(1));
  const Promise<std::optional<int>> item = channel.receive();
  EXPECT_TRUE(channel.try_send(2));
  EXPECT_EQ(await(item), 2);
  channel.send(3).detach();
  channel.send(4).detach();
  EXPECT_EQ(channel.try_receive(), 3);
  EXPECT_EQ(channel.size(), 0);
}

TEST_F(Primitives, ValuesKeepTheirAlignmentWhateverItIs) {
  struct alignas(128) Aligned {
    Aligned() = default;
    Aligned(const Aligned& /*other*/) {
      EXPECT_EQ(reinterpret_cast<std::uintptr_t>(this) % 128, 0);
    }
  };
  WaitQueue<Aligned> queue;
  for (int count = 0; count < 8; ++count) queue.wait().detach();
  queue.resolve_all();
}

}  // namespace
}  // namespace runtime_test
