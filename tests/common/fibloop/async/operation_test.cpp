// Operations: a race chooses before anything is taken, and a cancellation is checked first.

#include <common/fibloop/loop/fixture.hpp>

namespace runtime_test {
namespace {

using testing::ContainsRegex;

class Operations : public LoopTest {
 protected:
  static Channel<int> filled(int count) {
    Channel<int> channel(count);
    for (int item = 1; item <= count; ++item) channel.send(item).detach();
    return channel;
  }

  /// Runs `body` in a fiber that has a cancellation to hear of.
  static Promise<> cancelled(const std::function<void()>& body) {
    const auto task = std::make_shared<Promise<>>();
    return *task = spawn([task, body] {
      task->cancel();
      *task = {};
      body();
    });
  }
};

// Choosing

TEST_F(Operations, OneDoesNothingUntilItIsAwaitedOrUsedAsAPromise) {
  const Channel<int> channel = filled(5);
  {
    [[maybe_unused]] const auto kept = channel.receive();
    [[maybe_unused]] const auto chained = timeout(channel.receive().then([](auto) {}), 1h);
    await(sleep(1s));
  }
  EXPECT_EQ(channel.size(), 5);

  const Promise<std::optional<int>> stored = channel.receive();
  std::vector<Promise<std::optional<int>>> pushed;
  pushed.push_back(channel.receive());
  channel.receive().detach();
  EXPECT_EQ(channel.size(), 2);
  EXPECT_EQ(await(stored), 1);
  EXPECT_EQ(await(pushed.front()), 2);
  EXPECT_EQ(await(channel.receive()), 4);
}

TEST_F(Operations, ARaceOfTwoTypesWithBothReadyTakesOneItem) {
  const Channel<int> numbers = filled(1);
  const Channel<std::string> words(1);
  await(words.send("one"));
  const int winner = await(race(numbers.receive().then([](auto) { return 0; }),
                                words.receive().then([](auto) { return 1; })));
  EXPECT_EQ(numbers.size(), winner == 0 ? 0 : 1);
  EXPECT_EQ(words.size(), winner == 1 ? 0 : 1);
}

TEST_F(Operations, OfTwoThatWaitOnlyTheFirstToBeServedHappens) {
  const Channel<int> left(1);
  const Channel<int> right(1);
  const Promise<std::optional<int>> either = race(left.receive(), timeout(right.receive(), 1h));
  const Promise<std::optional<int>> behind = left.receive();
  EXPECT_TRUE(right.try_send(2) && left.try_send(1));
  EXPECT_EQ(await(either), 2);
  EXPECT_EQ(await(behind), 1);
}

TEST_F(Operations, ARaceOfSendsSendsOnce) {
  const Channel<int> a(1);
  const Channel<int> b(1);
  await(race(a.send(7), b.send(7)));
  EXPECT_EQ(a.size() + b.size(), 1);
}

TEST_F(Operations, ABusyInputDoesNotStarveAnother) {
  const std::array channels{filled(1000), filled(1000), filled(1000)};
  for (int turn = 0; turn < 1000; ++turn) {
    await(race(channels[0].receive(), channels[1].receive(), channels[2].receive()));
  }
  for (const Channel<int>& channel : channels) EXPECT_NEAR(channel.size(), 667, 100);
}

TEST_F(Operations, ARaceOfClosedChannelsDropsNothing) {
  const Channel<int> a(1);
  const Channel<int> b(1);
  a.close();
  b.close();
  EXPECT_EQ(await(race(a.receive(), b.receive())), std::nullopt);
}

TEST_F(Operations, ARaceCannotSendToItselfButMeetsAnybodyElse) {
  const Channel<int> channel(0);
  const auto either = [&] { return select(channel.send(1), channel.receive()); };
  EXPECT_THROW(await(timeout(either(), 1s)), TimedOut);
  for (const std::size_t wanted : {0, 1}) {
    const Promise<std::variant<std::monostate, std::optional<int>>> waiting = either();
    await(wanted == 0 ? channel.receive().then([](auto) {}) : channel.send(2));
    EXPECT_EQ(await(waiting).index(), wanted);
  }
  const auto [first, second] = await(all(either(), either()));
  EXPECT_NE(first.index(), second.index());
}

TEST_F(Operations, NestedRacesAndAVectorOfThemChooseOneInAll) {
  const Channel<int> channel = filled(9);
  std::vector<Operation<std::optional<int>>> inputs;
  inputs.push_back(race(channel.receive(), channel.receive()));
  inputs.push_back(any(channel.receive(), channel.receive()));
  inputs.emplace_back(sleep(1h).then([] { return std::optional(0); }));
  EXPECT_EQ(await(race(std::move(inputs))), 1);
  EXPECT_EQ(channel.size(), 8);
}

TEST_F(Operations, AnyGoesOnAfterAnOperationThatFails) {
  const Channel<int> closed(1);
  const Channel<int> open(0);
  closed.close();
  const Promise<> sent = any(closed.send(1), open.send(2));
  EXPECT_EQ(await(open.receive()), 2);
  await(sent);
}

TEST_F(Operations, AnyFailsAsUsualIfTheWinnersHandlerDoes) {
  const Channel<int> channel = filled(2);
  const auto check = [](auto) { fail_with("bad"); };
  EXPECT_THROW(await(any(channel.receive().then(check), channel.receive().then(check))), AllFailed);
  EXPECT_EQ(channel.size(), 1);
}

TEST_F(Operations, TheFirstOperationOfAnAllWinsARaceForThemAll) {
  for (int turn = 0; turn < 20; ++turn) {
    const Channel<int> pair = filled(2);
    const Channel<int> single = filled(1);
    const auto event = await(select(all(pair.receive(), pair.receive()), single.receive()));
    EXPECT_EQ(pair.size(), event.index() == 0 ? 0 : 2);
    EXPECT_EQ(single.size(), event.index() == 0 ? 1 : 0);
  }
  const Channel<int> channel(0);
  EXPECT_EQ(await(select(all(channel.receive(), channel.send(1)), sleep(1s))).index(), 0);
}

// Passing over each loser again and again would take many minutes, and so never pass.
TEST_F(Operations, ManyRacesThatAreDecidedInOneTurnTakeLinearTime) {
  constexpr int races = 200'000;
  const std::array channels{Channel<int>(0), Channel<int>(0)};
  std::vector<Promise<std::optional<int>>> received;
  while (received.size() < races)
    received.push_back(race(channels[0].receive(), channels[1].receive()));
  for (int item = 0; item < races; ++item) ASSERT_TRUE(channels.at(item % 2).try_send(item));
  EXPECT_EQ(await(all(std::move(received))).back(), races - 1);
}

TEST_F(Operations, ALongChainThatNeverBeginsNeedsNoStackToGo) {
  const Channel<int> channel(1);
  await(spawn([&] {
    auto chain = channel.send(1);
    for (int link = 0; link < 100'000; ++link) chain = chain.then([] {});
  }));
  EXPECT_EQ(channel.size(), 0);
}

TEST_F(Operations, ARequestThatIsCancelledBeforeItIsSentBreaksNoPromiseThatMatters) {
  const Channel<Deferred<int>> requests(0);
  const auto ask = [&] {
    Deferred<int> reply;
    const Promise<int> answer = reply.promise();
    await(requests.send(std::move(reply)));
    return await(answer);
  };
  EXPECT_THROW(await(timeout(spawn(ask), 1s)), TimedOut);
}

TEST_F(Operations, OnceOneHasHappenedItsHandlerIsNotInterruptedByTheLosers) {
  const Channel<int> channel = filled(1);
  const auto work = [this](auto) { return sleep(1h).then(noting("handled")); };
  await(race(channel.receive().then(work), sleep(1s).then(noting("timer"))));
  EXPECT_EQ(log, "handled");
}

TEST_F(Operations, WorkThatHasEndedWinsEvenBeforeTheRaceHasHeardOfIt) {
  const Channel<int> channel(1);
  Deferred<std::optional<int>> work;
  const Promise<std::optional<int>> either = race(channel.receive(), work.promise());
  work.resolve(7);
  EXPECT_TRUE(channel.try_send(1));
  EXPECT_EQ(await(either), 7);
  EXPECT_EQ(channel.size(), 1);
}

TEST_F(Operations, AValueThatNobodyTakesIsLoggedOnceWithItsPlace) {
  const int line = __LINE__ + 1;
  const auto coroutine = [](int value) -> Promise<int> { co_return value; };
  const Promise<int> winner = race(coroutine(1), coroutine(2));
  EXPECT_EQ(await(winner), 1);
  EXPECT_THAT(std::exchange(unobserved, {}),
              ElementsAre(HasSubstr(fmt::format("operation_test.cpp:{}, is dropped", line))));

  const Channel<int> channel = filled(1);
  const Promise<std::tuple<std::optional<int>, int>> both =
      all(channel.receive(), rejected<int>(std::runtime_error("oops")));
  EXPECT_EQ(error_of(both), "oops");
  EXPECT_THAT(std::exchange(unobserved, {}), ElementsAre(ContainsRegex("a receive.*is dropped")));
}

TEST_F(Operations, OneThatOutlivesItsChannelIsCancelled) {
  const auto orphan = filled(1).receive();
  EXPECT_THROW(await(orphan), Cancelled);
}

// Select

TEST_F(Operations, SelectSaysWhoWonInEveryStyle) {
  const Channel<int> numbers = filled(3);
  const Channel<std::string> words(1);
  const auto next = [&] { return select(words.receive(), sleep(1s), numbers.receive()); };
  const auto coroutine = [&]() -> Promise<int> {
    const auto event = co_await next();
    co_return *std::get<2>(event);
  };
  EXPECT_EQ(await(spawn([&] { return std::get<2>(await(next())); })), 1);
  EXPECT_EQ(await(spawn(coroutine)), 2);
  EXPECT_EQ(await(next().then([](const auto& event) { return std::get<2>(event); })), 3);
  EXPECT_EQ(await(next()).index(), 1);
}

TEST_F(Operations, APromiseThatSelectIsGivenByNameGoesOnWhenItLoses) {
  const Channel<int> numbers = filled(1000);
  const Promise<std::unique_ptr<int>> late =
      sleep(1s).then([] { return std::make_unique<int>(7); });
  await(spawn([&] {
    for (int item = 1; item <= 1000; ++item) {
      ASSERT_EQ(std::get<0>(await(select(numbers.receive(), late))), item);
    }
    EXPECT_EQ(*std::get<1>(await(select(numbers.receive(), late))), 7);
  }));
}

// Cancelling

TEST_F(Operations, InACancelledTaskNoneBeginsHoweverItIsWrapped) {
  const Channel<int> jobs = filled(3);
  const Channel<int> results(3);
  Mutex mutex;
  const auto helper = [](Channel<int> from) -> Promise<> { co_await from.receive(); };
  const auto outer = [&helper](Channel<int> from) -> Promise<> { co_await helper(from); };
  const std::vector<std::function<void()>> steps{
      [&] { const Permit held = await(mutex.lock()); },
      [&] { await(results.send(1)); },
      [&] { await(race(jobs.receive(), jobs.receive())); },
      [&] { await(select(jobs.receive(), sleep(1s))); },
      [&] { await(timeout(jobs.receive().then([](auto) {}), 1s)); },
      [&] { await(all(results.send(1), results.send(2))); },
      [&] { await(resolved().then([&] { return results.send(1); })); },
      [&] { await(Promise(results.send(1))); },
      [&] { await(outer(jobs)); }};
  for (const auto& step : steps) EXPECT_THROW(await(cancelled(step)), Cancelled);
  EXPECT_EQ(jobs.size(), 3);
  EXPECT_EQ(results.size(), 0);
  EXPECT_TRUE(mutex.try_lock());
}

TEST_F(Operations, ACancelledTaskCanStillHaveOneHappenOnPurpose) {
  const Channel<int> results(3);
  const auto send = [](Channel<int> to, int item) -> Promise<> { co_await to.send(item); };
  EXPECT_THROW(await(cancelled([&] {
                 await(uncancellable(results.send(1)));
                 await(uncancellable(send(results, 2)));
                 results.send(3).detach();
                 await(sleep(1s));
               })),
               Cancelled);
  for (const int item : {1, 2, 3}) EXPECT_EQ(results.try_receive(), item);
}

TEST_F(Operations, AResultThatIsThereIsDeliveredToACancelledTaskHoweverOften) {
  int delivered = 0;
  EXPECT_THROW(await(cancelled([&] {
                 while (delivered < 1000) delivered += await(resolved(1));
                 yield();
               })),
               Cancelled);
  EXPECT_EQ(delivered, 1000);
}

}  // namespace
}  // namespace runtime_test
