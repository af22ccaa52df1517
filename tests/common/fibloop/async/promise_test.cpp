// Promises, their combinators and their cancellation.

#include <malloc.h>

#include <common/fibloop/loop/fixture.hpp>

namespace runtime_test {
namespace {

class Promises : public LoopTest {
 protected:
  static Promise<int> value_after(Delay delay, int value) {
    return sleep(delay).then([value] { return value; });
  }
  static Promise<int> error_after(Delay delay, const char* message) {
    return sleep(delay).then([message]() -> int { throw std::runtime_error(message); });
  }
  static Promise<int> long_chain(Promise<int> promise) {
    for (int link = 0; link < 100'000; ++link) promise = promise.then([](int n) { return n + 1; });
    return promise;
  }
  using Inputs = std::vector<Promise<int>>;
};

TEST_F(Promises, TheFirstOutcomeStands) {
  Deferred<int> deferred;
  deferred.resolve(1);
  deferred.resolve(2);
  deferred.reject(std::runtime_error("late"));
  deferred.promise().cancel();
  EXPECT_EQ(await(deferred.promise()), 1);
}

TEST_F(Promises, HandlersRunLaterOnceAndInOrder) {
  Deferred<> deferred;
  deferred.promise().then(noting("a")).detach();
  deferred.promise().then(noting("b")).detach();
  deferred.resolve();
  deferred.promise().then(noting("c")).detach();
  EXPECT_EQ(log, "");
  loop->run();
  EXPECT_EQ(log, "a b c");
}

TEST_F(Promises, AnOutcomeWithNoHandlerPassesOn) {
  const auto recover = [](const auto& /*error*/) { return 0; };
  EXPECT_EQ(await(resolved(1).catch_error(recover)), 1);
  EXPECT_EQ(error_of(error_after(1s, "oops").catch_error<TimedOut>(recover).then([](int) {})),
            "oops");
  EXPECT_EQ(await(error_after(1s, "oops").catch_error(recover)), 0);
}

TEST_F(Promises, AHandlersPromiseSettlesTheDerivedOne) {
  EXPECT_EQ(await(resolved(1).then([](int n) { return value_after(1s, n + 1); })), 2);
  EXPECT_EQ(error_of(resolved().then([] { return error_after(1s, "inner"); })), "inner");
  Promise<> own;
  own = resolved().then([&] { return own; });
  EXPECT_THROW(await(own), std::logic_error);
}

TEST_F(Promises, EveryHandlerGetsTheValueOrTheFirstIfItCannotBeCopied) {
  {
    const auto text = resolved(std::string("text"));
    for (int count = 0; count < 2; ++count)
      text.then([this](std::string word) { note(word); }).detach();
  }
  const auto unique = resolved(std::make_unique<int>(7));
  EXPECT_EQ(*await(timeout(unique, 1s)), 7);
  EXPECT_THAT(error_of(unique), HasSubstr("has been taken"));
  EXPECT_EQ(log, "text text");
}

TEST_F(Promises, AThrowingResolverOrADeadDeferredRejects) {
  EXPECT_EQ(error_of(make_promise([](Deferred<>&) { fail_with("oops"); })), "oops");
  const Promise<> broken = Deferred<>().promise();
  EXPECT_THROW(await(broken), BrokenPromise);
}

TEST_F(Promises, ARejectionThatNobodyObservesIsReportedOnce) {
  error_after(1s, "lost").then([](int) {}).then([] {}).detach();
  const auto handled_late = error_after(1s, "seen");
  loop->run();
  EXPECT_EQ(error_of(handled_late), "seen");
  EXPECT_THAT(std::exchange(unobserved, {}), ElementsAre("lost"));
}

TEST_F(Promises, FinallyRunsOnBothOutcomesAndKeepsThem) {
  EXPECT_EQ(await(resolved(1).finally(noting("a"))), 1);
  EXPECT_EQ(error_of(error_after(0s, "oops").finally(noting("b"))), "oops");
  EXPECT_EQ(await(resolved(1).finally([] { return value_after(1s, 2); })), 1);
  EXPECT_EQ(log, "a b");
  EXPECT_EQ(clock.elapsed(), 1s);
}

TEST_F(Promises, WhenSettledLeavesTheOutcomeForResult) {
  Promise<std::unique_ptr<int>> value = sleep(1s).then([] { return std::make_unique<int>(7); });
  Promise<int> failure = error_after(1s, "oops");
  EXPECT_THROW(Promise(failure).result(), std::logic_error);
  await(all(value.when_settled(noting("value")), failure.when_settled(noting("failure"))));
  EXPECT_EQ(log, "value failure");
  EXPECT_EQ(*std::move(value).result(), 7);
  EXPECT_THROW(std::move(failure).result(), std::runtime_error);
}

TEST_F(Promises, AChainOf100000SettlesOrIsCancelled) {
  EXPECT_EQ(await(long_chain(resolved(0))), 100'000);
  const auto cancelled = long_chain(value_after(1h, 0));
  cancelled.cancel();
  EXPECT_THROW(await(cancelled), Cancelled);
}

TEST_F(Promises, AChainOf100000IsFreedWithOrAfterItsLoop) {
  std::optional<Deferred<int>> outliving(std::in_place);
  const auto with = long_chain(value_after(1h, 0));
  const auto after = long_chain(outliving->promise());
  loop.reset();
  EXPECT_FALSE(with.pending());
  outliving.reset();
  EXPECT_FALSE(after.pending());
}

TEST_F(Promises, AllGivesValuesInInputOrderOrTheFirstError) {
  EXPECT_THAT(await(all(Inputs{value_after(2s, 1), value_after(1s, 2)})), ElementsAre(1, 2));
  EXPECT_THAT(await(all(Inputs{})), IsEmpty());
  EXPECT_EQ(std::get<1>(await(all(sleep(1s), resolved(std::string("b"))))), "b");
  EXPECT_EQ(error_of(all(Inputs{error_after(2s, "late"), error_after(1s, "early")})), "early");
  loop->run();
  EXPECT_EQ(clock.elapsed(), 4s);
}

TEST_F(Promises, RaceGivesTheFirstOutcomeAndCancelsTheRestUnlessShielded) {
  EXPECT_EQ(await(race(error_after(1h, "late"), value_after(1s, 1))), 1);
  const auto spared = value_after(9s, 9);
  EXPECT_EQ(error_of(race(shield(spared), error_after(1s, "early"))), "early");
  EXPECT_THROW(await(race(Inputs{})), std::invalid_argument);
  loop->run();
  EXPECT_EQ(await(spared), 9);
  EXPECT_EQ(clock.elapsed(), 10s);
}

TEST_F(Promises, AnyGivesTheFirstValueOrEveryError) {
  EXPECT_EQ(await(any(error_after(1s, "a"), value_after(3s, 3), value_after(2s, 2))), 2);
  await(any(error_after(2s, "a"), error_after(1s, "b")).catch_error<AllFailed>([&](auto& failure) {
    for (const auto& error : failure.errors) note(message_of(error));
    return 0;
  }));
  EXPECT_EQ(log, "a b");
}

TEST_F(Promises, SettleGivesEveryOutcome) {
  const auto outcomes = await(settle(Inputs{value_after(2s, 1), error_after(1s, "oops")}));
  EXPECT_EQ(outcomes.at(0).value, 1);
  EXPECT_EQ(message_of(outcomes.at(1).error), "oops");
}

TEST_F(Promises, TimeoutCancelsItsInputAndLeavesNoTimer) {
  const auto slow = sleep(1h);
  EXPECT_THROW(await(timeout(slow, 1s)), TimedOut);
  EXPECT_THROW(await(slow), Cancelled);
  EXPECT_EQ(await(timeout(value_after(1s, 1), 1h)), 1);
  loop->run();
  EXPECT_EQ(clock.elapsed(), 2s);
}

TEST_F(Promises, AResultThatComesWithItsDeadlineIsDelivered) {
  EXPECT_EQ(await(timeout(long_chain(value_after(1s, 0)), 1s).catch_error([](auto&) { return 0; })),
            100'000);
}

TEST_F(Promises, CancellingStopsTheWorkOnceAndWakesEveryWaiter) {
  Deferred<> deferred;
  deferred.on_cancel(noting("stopped"));
  const auto first = deferred.promise().finally(noting("a"));
  const auto second = deferred.promise().finally(noting("b"));
  deferred.promise().cancel();
  deferred.promise().cancel();
  EXPECT_THROW(await(first), Cancelled);
  EXPECT_THROW(await(second), Cancelled);
  EXPECT_EQ(log, "stopped a b");
}

TEST_F(Promises, CancellingSparesWorkThatAnotherWaitsFor) {
  const auto work = value_after(1s, 1);
  const auto patient = work.then([](int n) { return n; });
  EXPECT_THROW(await(timeout(work, 1ms)), TimedOut);
  EXPECT_EQ(await(patient), 1);
}

TEST_F(Promises, ABurstsMemoryGoesBackButForALittleThatIsKeptForReuse) {
  const auto allocated = [] { return ::mallinfo2().uordblks; };
  const std::size_t before = allocated();
  std::vector<Deferred<int>>(20'000).clear();
  EXPECT_LT(allocated(), before + 100'000);
}

}  // namespace
}  // namespace runtime_test
