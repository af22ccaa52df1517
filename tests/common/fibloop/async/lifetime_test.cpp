// Nothing settles until the work that it cancelled has ended, and `run` leaves nothing behind.

#include <csignal>

#include <common/fibloop/loop/fixture.hpp>

namespace runtime_test {
namespace {

using testing::ContainsRegex;

class Lifetimes : public LoopTest {
 protected:
  /// Waits for an hour, and then or when it is cancelled takes a second to clean up.
  Promise<int> slow_to_stop() {
    return spawn([this] {
      const os::ScopeExit clean_up([this] {
        await(sleep(1s));
        note("cleaned");
      });
      await(sleep(1h));
      return 0;
    });
  }
  static Promise<int> one_after(Delay delay) {
    return sleep(delay).then([] { return 1; });
  }
  static Promise<int> failure_after(Delay delay) {
    return sleep(delay).then([]() -> int { throw std::runtime_error("oops"); });
  }
  static void swallow_everything() {
    while (true) {
      try {
        await(sleep(1s));
      } catch (...) {  // NOLINT(bugprone-empty-catch): the mistake under test.
      }
    }
  }
};

Promise<> count_when_done(int* count, Duration delay) {
  const os::ScopeExit guard([count] { ++*count; });
  co_await sleep(delay);
}

TEST_F(Lifetimes, ARacesLoserEndsWhileItsParentsFrameIsAlive) {
  const auto parent = []() -> Promise<int> {
    int local = 0;
    co_await race(count_when_done(&local, 1s), count_when_done(&local, 1h));
    co_return local;
  };
  EXPECT_EQ(await(spawn(parent)), 2);
}

TEST_F(Lifetimes, EveryCombinatorWaitsForItsLosersCleanUp) {
  EXPECT_EQ(await(race(slow_to_stop(), one_after(1s))), 1);
  EXPECT_EQ(await(any(slow_to_stop(), one_after(1s))), 1);
  EXPECT_EQ(error_of(all(slow_to_stop(), failure_after(1s))), "oops");
  EXPECT_EQ(error_of(all(std::vector{slow_to_stop(), failure_after(1s)})), "oops");
  EXPECT_EQ(error_of(timeout(settle(std::vector{slow_to_stop()}), 1s)), "timed out");
  EXPECT_EQ(log, "cleaned cleaned cleaned cleaned cleaned");
  EXPECT_EQ(clock.elapsed(), 10s);
}

TEST_F(Lifetimes, ALosersValueStaysInItsPromiseOrIsReported) {
  const Promise<int> kept = resolved(2);
  EXPECT_EQ(await(race(resolved(1), kept)), 1);
  EXPECT_EQ(await(kept), 2);
  await(race(resolved(), resolved()));
  EXPECT_THAT(unobserved, IsEmpty());

  const Promise<int> winner = any(resolved(1), resolved(2));
  EXPECT_EQ(await(winner), 1);
  EXPECT_THAT(std::exchange(unobserved, {}), ElementsAre(HasSubstr("is dropped")));
}

TEST_F(Lifetimes, ACancelledRaceDeliversAValueThatComesAllTheSame) {
  Deferred<int> stubborn;
  stubborn.on_cancel_request([&] { loop->after(1s, [&] { stubborn.resolve(7); }).detach(); });
  EXPECT_EQ(await(timeout(race(one_after(1h), stubborn.promise()), 1s)), 7);
}

TEST_F(Lifetimes, CatchingErrorsDoesNotCatchACancellation) {
  const auto retry_for_ever = [this] {
    while (true) {
      try {
        await(sleep(1s).catch_error([this](const auto& /*error*/) { note("handler"); }));
      } catch (const std::exception&) {
        note("caught");
      }
    }
  };
  EXPECT_THROW(await(timeout(spawn(retry_for_ever), 10ms)), TimedOut);
  EXPECT_EQ(log, "");
}

TEST_F(Lifetimes, ATaskThatSwallowsItsCancellationIsNamedAndCannotHangTheLoopsEnd) {
  spawn(swallow_everything, "stubborn").detach();
  await(sleep(10ms));
  loop.reset();
  EXPECT_THAT(std::exchange(unobserved, {}), ElementsAre(ContainsRegex("stubborn.*did not end")));
}

TEST_F(Lifetimes, PromisesThatAreResolvedWithEachOtherFail) {
  Promise<> hen;
  const Promise<> egg = resolved().then([&] { return hen; });
  hen = resolved().then([&] { return egg.then([] {}); });
  EXPECT_THAT(error_of(egg), HasSubstr("waits for it"));
  EXPECT_THAT(error_of(hen), HasSubstr("waits for it"));
}

TEST_F(Lifetimes, ATaskThatAwaitsAndReturnsAPromiseIsToldWhatToWrite) {
  const auto mixed = [] {
    await(sleep(1s));
    return resolved(1);
  };
  EXPECT_THAT(error_of(spawn(mixed)), HasSubstr("return await(promise)"));
}

TEST_F(Lifetimes, ShieldedWorkThatFailsUnseenIsReported) {
  EXPECT_THROW(await(timeout(shield(failure_after(2s)), 1s)), TimedOut);
  loop->run();
  EXPECT_THAT(std::exchange(unobserved, {}), ElementsAre("oops"));
}

TEST_F(Lifetimes, ARaceCancelsAndWaitsForTheChildOfAGroup) {
  await(task_group([this](TaskGroup& group) {
    await(race(group.spawn([this] { return slow_to_stop(); }), one_after(1s)));
    note("parent");
  }));
  EXPECT_EQ(log, "cleaned parent");
  EXPECT_EQ(clock.elapsed(), 2s);
}

TEST_F(Lifetimes, ALosersFailedCleanUpIsReported) {
  await(race(sleep(1s), sleep(1h).finally([] { fail_with("the clean-up failed"); })));
  EXPECT_THAT(std::exchange(unobserved, {}), ElementsAre("the clean-up failed"));
}

TEST_F(Lifetimes, ACancellationThatCameTooLateForTheWorkSparesItsCleanUp) {
  EXPECT_EQ(await(timeout(uncancellable(one_after(2s)).finally([] { return sleep(1s); }), 1s)), 1);
  const auto with_a_guard = [this] {
    const os::ScopeExit guard([this] { await(uncancellable(sleep(1s).then(noting("guard")))); });
    return await(uncancellable(one_after(2s)));
  };
  EXPECT_EQ(await(timeout(spawn(with_a_guard), 1s)), 1);
  EXPECT_EQ(log, "guard");
}

TEST_F(Lifetimes, RunDoesNotCancelATaskThatIsCleaningUpAlready) {
  run([this] {
    const Promise<int> task = slow_to_stop();
    await(sleep(1s));
    task.cancel();
    await(sleep(10ms));
  });
  EXPECT_EQ(log, "cleaned");
}

TEST_F(Lifetimes, RunTurnsAStrayCancellationIntoAnOrdinaryError) {
  EXPECT_THROW(run([] { return rejected(Cancelled()); }), std::runtime_error);
}

TEST_F(Lifetimes, ATaskThatEndsByWaitingForACancelledPromiseIsReported) {
  const Promise<> slow = sleep(1h);
  EXPECT_THROW(await(timeout(slow, 1s)), TimedOut);
  await(task_group([&](TaskGroup& group) {
    group.spawn([&] { await(slow); });
    group.spawn([&] { await(timeout(slow, 1s)); });
    group.spawn([&]() -> Promise<> { co_await race(slow, sleep(1s)); });
    group.spawn([&] { EXPECT_THROW(await(slow), Cancelled); });
  }));
  EXPECT_EQ(unobserved.size(), 3);
  EXPECT_THAT(std::exchange(unobserved, {}), testing::Each(HasSubstr("cancelled already")));
}

TEST_F(Lifetimes, ThatIsNoErrorInACleanUpOrWhenThePromisesOwnerHasGone) {
  const Promise<> cancelled = sleep(1h);
  cancelled.cancel();
  const Promise<> orphan = Event().wait();
  const auto clean_up = [&] {
    EXPECT_THROW(await(sleep(1h)), Cancelled);
    await(cancelled);
  };
  await(task_group([&](TaskGroup& group) {
    group.spawn([&] { await(orphan); });
    group.spawn(clean_up);
    await(sleep(1s));
    group.cancel();
  }));
}

TEST_F(Lifetimes, RunCancelsAndJoinsTheOtherTasksBeforeItReturns) {
  const int result = run([this] {
    slow_to_stop().detach();
    loop->every(1h, noting("timer")).detach();
    await(sleep(1s));
    return 7;
  });
  EXPECT_EQ(result, 7);
  EXPECT_EQ(log, "cleaned");
  EXPECT_EQ(dump_tasks(), "no tasks\n");
  EXPECT_FALSE(loop->has_work());
}

TEST_F(Lifetimes, ErrorsOnTheirWayWhenTheMainTaskEndsAreHandledOrReported) {
  constexpr int more_than_a_tick_takes = 1000;
  int handled = 0;
  run([&] {
    for (int count = 0; count < more_than_a_tick_takes; ++count) {
      rejected(std::runtime_error("unseen")).then([] {}).then([] {}).detach();
      const Promise<> failed = rejected(std::runtime_error("seen"));
      failed.catch_error([&](const std::exception& /*error*/) { ++handled; }).detach();
    }
  });
  EXPECT_EQ(handled, more_than_a_tick_takes);
  EXPECT_EQ(std::exchange(unobserved, {}),
            std::vector<std::string>(more_than_a_tick_takes, "unseen"));
}

TEST_F(Lifetimes, NoTaskStartsOnceTheMainTasksVariablesHaveGone) {
  run([this] { spawn(noting("after a fiber")).detach(); });
  run([this]() -> Promise<> {
    co_await sleep(1s);
    spawn(noting("after a coroutine")).detach();
  });
  EXPECT_EQ(log, "");
}

TEST_F(Lifetimes, RunTakesAPromiseAndThrowsItsErrorAfterTheCleanUp) {
  EXPECT_EQ(run(one_after(1s)), 1);
  slow_to_stop().detach();
  EXPECT_THROW(run(failure_after(1s)), std::runtime_error);
  EXPECT_EQ(log, "cleaned");
}

TEST_F(Lifetimes, RunLeavesAGroupsCleanUpUndisturbed) {
  run([this] {
    task_group([this](TaskGroup& group) {
      group.spawn([this] { return slow_to_stop(); });
    }).detach();
    await(sleep(1s));
  });
  EXPECT_EQ(log, "cleaned");
}

TEST_F(Lifetimes, RunNamesATaskThatOutstaysItsGrace) {
  run([] {
    spawn(swallow_everything, "stubborn").detach();
    await(sleep(10ms));
  });
  EXPECT_EQ(clock.elapsed(), 5010ms);
  EXPECT_THAT(std::exchange(unobserved, {}),
              ElementsAre(ContainsRegex("stubborn.*was cancelled but did not end"),
                          ContainsRegex("stubborn.*did not end when it was unwound")));
}

TEST_F(Lifetimes, RunSaysHowManyCleanUpsItCutsShort) {
  run([] {
    for (int count = 0; count < 3; ++count) spawn([] { await(uncancellable(sleep(1h))); }).detach();
    yield();
  });
  EXPECT_THAT(std::exchange(unobserved, {}),
              ElementsAre(ContainsRegex("clean-up of 3 tasks is cut short.*lifetime_test.cpp")));
}

// Looking at every task in every tick would take many minutes, and so never pass.
TEST_F(Lifetimes, RunEndsHalfAMillionCoroutinesInLinearTime) {
  constexpr int tasks = 500'000;
  int cancelled = 0;
  const auto sleeper = [](int* count) -> Promise<> {
    try {
      co_await sleep(1h);
    } catch (const Cancelled&) {
      ++*count;
    }
  };
  run([&] {
    for (int count = 0; count < tasks; ++count) sleeper(&cancelled).detach();
  });
  EXPECT_EQ(cancelled, tasks);
}

TEST_F(Lifetimes, RunIsRefusedInsideATask) {
  EXPECT_THAT(error_of(spawn([] { run([] {}); })), HasSubstr("use spawn()"));
}

TEST_F(Lifetimes, TheDumpSaysWhoWaitsForWhatSinceWhenAndWhereItStarted) {
  Channel<int> channel(1);
  const int line = __LINE__ + 1;
  const Promise<> sleeper = spawn([] { await(sleep(1h)); }, "sleeper");
  const auto wait_for_either = [&]() -> Promise<> {
    co_await sleep(2s);
    const Promise<> item = channel.receive().then([](auto&&) {});
    co_await race(sleeper, item);
  };
  spawn(wait_for_either, "chooser").detach();
  int count = 0;
  count_when_done(&count, 1h).detach();
  await(sleep(5s));

  const std::string dump = await(spawn([] { return dump_tasks(); }, "dumper"));
  EXPECT_THAT(dump, HasSubstr(fmt::format(
                        "(sleeper), started at {0}:{1}: has waited 5.0 s at {0}:{1} for a timer",
                        __FILE__, line)));
  EXPECT_THAT(dump,
              ContainsRegex(fmt::format(
                  R"(\(chooser\)[^(]*: has waited 3.0 s at [^ ]*lifetime_test.cpp:{} for one )"
                  R"(of .task [0-9]+ \(sleeper\), an item from a channel)",
                  line + 4)));
  EXPECT_THAT(dump, ContainsRegex("task [0-9]+, started at [^ ]*lifetime_test.cpp:[0-9]+: has"));
  EXPECT_THAT(dump, ContainsRegex(R"(\(dumper\)[^(]*: runs)"));
  EXPECT_EQ(std::ranges::count(dump, '\n'), 4) << dump;
  loop.reset();
}

TEST_F(Lifetimes, ADeadlockShowsTheDump) {
  const auto lock_twice = [] {
    Mutex mutex;
    const Permit first = await(mutex.lock());
    const Permit second = await(mutex.lock());
  };
  EXPECT_THAT(message_of(outcome_of([&] { run(lock_twice); }).error),
              ContainsRegex(R"(deadlock.*\(main\), started at .* for a mutex)"));
}

}  // namespace
}  // namespace runtime_test
