// Fibers, coroutines and task groups.

#include <sys/mman.h>

#include <set>

#include <common/fibloop/loop/fixture.hpp>
#include <fibbench/driver/usage.hpp>

namespace runtime_test {
namespace {

class Tasks : public LoopTest {};

int sleep_at_depth(int depth) {
  if (depth > 0) return sleep_at_depth(depth - 1) + 1;
  await(sleep(1s));
  return 0;
}

Promise<int> add_one(Promise<int> input) {
  const int value = co_await input;
  co_return value + 1;
}

TEST_F(Tasks, StartFromTheQueueAndYieldToItsBack) {
  const auto fiber = spawn([this] {
    note("a1");
    yield();
    note("a2");
    return 1;
  });
  const auto coroutine = spawn([this]() -> Promise<int> {
    note("b1");
    co_await next_turn;
    note("b2");
    co_return 2;
  });
  note("spawned");
  EXPECT_EQ(await(all(fiber, coroutine)), std::tuple(1, 2));
  EXPECT_EQ(log, "spawned a1 b1 a2 b2");
}

TEST_F(Tasks, AwaitingAtAnyDepthSuspendsThatTaskAlone) {
  const auto sleeper = [] { return sleep_at_depth(20); };
  EXPECT_EQ(await(all(spawn(sleeper), spawn(sleeper))), std::tuple(20, 20));
  EXPECT_EQ(clock.elapsed(), 1s);
}

TEST_F(Tasks, ARejectionIsThrownAtTheWaitAndRejectsTheTask) {
  const auto failure = rejected<int>(std::runtime_error("oops"));
  EXPECT_EQ(error_of(spawn([&] { await(failure); })), "oops");
  EXPECT_EQ(error_of(add_one(failure)), "oops");
}

TEST_F(Tasks, AwaitingInACallbackOrACoroutineIsAnError) {
  EXPECT_THAT(error_of(resolved().then([] { await(resolved()); })), HasSubstr("plain callback"));
  const auto coroutine = []() -> Promise<> { co_return await(resolved()); };
  EXPECT_THAT(error_of(spawn(coroutine)), HasSubstr("must use co_await"));
}

TEST_F(Tasks, ADeadlockListsTheWaitingTasksAndCancellingBreaksIt) {
  Promise<> hen;
  const Promise<> egg = spawn([&] { await(hen); }, "egg");
  hen = spawn([&]() -> Promise<> { co_await egg; }, "hen");
  EXPECT_THAT(error_of(egg), testing::ContainsRegex("deadlock.*egg.*hen"));
  egg.cancel();
  EXPECT_THROW(await(hen), Cancelled);
}

TEST_F(Tasks, CancellingUnwindsFromTheInnermostWaitAndCleanUpMayWait) {
  const auto inner = [this]() -> Promise<> {
    co_await sleep(1h).finally([this] { return sleep(1s).then(noting("inner")); });
  };
  const auto outer = spawn([&] {
    const os::ScopeExit clean_up([this] {
      await(sleep(1s));
      note("outer");
    });
    await(inner());
  });
  await(sleep(1s));
  outer.cancel();
  EXPECT_THROW(await(outer), Cancelled);
  EXPECT_EQ(log, "inner outer");
  EXPECT_EQ(clock.elapsed(), 3s);
}

TEST_F(Tasks, CancelledBeforeItsFirstTurnItNeverRuns) {
  for (const auto& task :
       {spawn(noting("fiber")), spawn([this]() -> Promise<> { co_return note("coroutine"); })}) {
    task.cancel();
  }
  loop->run();
  EXPECT_EQ(log, "");
}

TEST_F(Tasks, FibersThatWaitInCatchBlocksKeepTheirOwnExceptions) {
  const auto rethrow_after = [](const char* message, Delay delay) {
    return spawn([=] {
      try {
        fail_with(message);
      } catch (...) {
        await(sleep(delay));
        throw;
      }
    });
  };
  const auto first = rethrow_after("first", 1s);
  const auto second = rethrow_after("second", 2s);
  EXPECT_EQ(error_of(first), "first");
  EXPECT_EQ(error_of(second), "second");
}

TEST_F(Tasks, AHundredThousandAwaitsNeedNoMoreStackThanOne) {
  const auto coroutine = []() -> Promise<int> {
    int count = 0;
    while (count < 100'000) count = co_await add_one(resolved(count));
    co_return count;
  };
  const auto fiber = [] {
    int count = 0;
    while (count < 100'000) count = await(resolved(count + 1));
    return count;
  };
  EXPECT_EQ(await(spawn(coroutine)), 100'000);
  EXPECT_EQ(await(spawn(fiber)), 100'000);
}

TEST_F(Tasks, AHundredThousandCoroutinesMayEachAwaitTheNext) {
  Deferred<int> first;
  Promise<int> last = first.promise();
  for (int count = 0; count < 100'000; ++count) last = add_one(last);
  first.resolve(0);
  EXPECT_EQ(await(last), 100'000);
}

TEST_F(Tasks, ABurstsStacksAreReusedAndThenGivenBack) {
  use_real_clock();
  std::set<const void*> stacks;
  const auto burst = [&] {
    await(task_group([&](TaskGroup& group) {
      for (int count = 0; count < 1000; ++count) {
        group.spawn([&] {
          stacks.insert(Context::running()->stack().bottom());
          await(sleep(0s));
        });
      }
    }));
  };
  const auto still_mapped = [&] {
    return std::ranges::count_if(stacks, [](const void* bottom) {
      return ::msync(const_cast<void*>(bottom), 1, MS_ASYNC) == 0;
    });
  };
  burst();
  burst();
  EXPECT_LE(stacks.size(), 1001);
  EXPECT_GE(still_mapped(), 1000);
  for (int wait = 0; wait < 300 && still_mapped() > 128; ++wait) await(sleep(100ms));
  EXPECT_LE(still_mapped(), 128);
}

#ifndef FIBLOOP_SANITIZED  // A sanitizer has an allocator of its own.
TEST_F(Tasks, ABurstsMemoryGoesBackToTheSystemOnceTheLoopIsIdle) {
  use_real_clock();
  const auto memory = [] { return bench::memory_written(::getpid()); };
  constexpr std::size_t mebibyte = 1 << 20;
  const std::size_t before = memory();
  std::vector<Promise<>> burst(100'000);
  for (Promise<>& promise : burst) promise = sleep(0s);
  const std::vector<Promise<>> survivors{sleep(0s), burst.back()};  // High in the heap.
  await(all(std::move(burst)));
  const std::size_t after_burst = memory();
  ASSERT_GT(after_burst, before + 8 * mebibyte);
  ASSERT_TRUE(detail::BlockCache::has_extra_blocks());

  // A loop that sleeps often, but is at work in between, is not idle.
  for (int turn = 0; turn < 8; ++turn) {
    await(sleep(200ms));
    for (const std::clock_t start = std::clock(); std::clock() - start < CLOCKS_PER_SEC / 30;) {
    }
  }
  EXPECT_TRUE(detail::BlockCache::has_extra_blocks());

  // Weighing the process is work too, so on a slow machine the loop would never be idle.
  for (int wait = 0; wait < 300 && detail::BlockCache::has_extra_blocks(); ++wait) {
    await(sleep(100ms));
  }
  EXPECT_LT(memory() + 4 * mebibyte, after_burst);
  EXPECT_FALSE(detail::BlockCache::has_extra_blocks());
}
#endif

TEST_F(Tasks, AGroupDoesNotEndBeforeItsChildren) {
  await(task_group([](TaskGroup& group) {
    group.spawn([&group] {
      await(sleep(1s));
      group.spawn([] { return sleep(2s); });
    });
  }));
  EXPECT_EQ(clock.elapsed(), 3s);
}

TEST_F(Tasks, AGroupsFirstFailureCancelsTheRestAndIsRethrownAfterTheirCleanUp) {
  const auto failing = task_group([](TaskGroup& group) -> Promise<> {
    group.spawn([] { return sleep(1h).finally([] { return sleep(2s); }); });
    co_await sleep(1s);
    fail_with("oops");
  });
  EXPECT_EQ(error_of(failing), "oops");
  EXPECT_EQ(clock.elapsed(), 3s);
}

TEST_F(Tasks, AGroupTakesACoroutinesPromiseAndCancelsIt) {
  Promise<int> sum;
  await(task_group([&](TaskGroup& group) {
    sum = group.spawn(add_one(sleep(1s).then([] { return 1; })));
    group.spawn(add_one(sleep(1h).then([] { return 1; })));
    await(sleep(2s));
    group.cancel();
  }));
  EXPECT_EQ(await(sum), 2);
  EXPECT_EQ(clock.elapsed(), 2s);
}

TEST_F(Tasks, DestroyingTheLoopRunsDestructorsOnceAndFailsNewWaits) {
  const auto wait_again = [this] { note(error_of(sleep(1s))); };
  task_group([&](TaskGroup& group) {
    group.spawn([this]() -> Promise<> {
      const os::ScopeExit guard(noting("coroutine"));
      co_await sleep(1h);
    });
    const os::ScopeExit guard(wait_again);
    await(sleep(1h));
  }).detach();
  await(sleep(1s));
  spawn(noting("unstarted")).detach();
  loop.reset();
  EXPECT_EQ(log, "coroutine cancelled");
}

TEST_F(Tasks, ACapturesDestructorThatWaitsWhileTheLoopIsDestroyedGetsAnOrdinaryError) {
  const auto say_goodbye = [this](void* /*unused*/) {
    try {
      await(sleep(1s));
    } catch (const Cancelled&) {
      note("cancelled");
    }
  };
  spawn([guard = std::shared_ptr<void>(nullptr, say_goodbye)] { await(sleep(1h)); }).detach();
  yield();
  loop.reset();
  EXPECT_EQ(log, "cancelled");
}

}  // namespace
}  // namespace runtime_test
