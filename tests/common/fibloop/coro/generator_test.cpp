// Generator: stepping, sending, throwing and delegating.

#include <fibloop/coro/generator.hpp>

#include <memory>
#include <string>
#include <vector>

#include <gmock/gmock.h>

namespace generator_test {
namespace {

using fibloop::from;
using fibloop::Generator;
using testing::ElementsAre;

Generator<int> countdown(int n) {
  for (; n > 0; --n) co_yield n;
}

/// Yields the running total, and returns it when sent 0. An exception resets it.
Generator<int, int, int> adder() {
  int total = 0;
  while (true) {
    try {
      const int sent = co_yield total;
      if (sent == 0) co_return total;
      total += sent;
    } catch (const std::range_error&) {
      total = 0;
    }
  }
}

Generator<int> fails_after_one() {
  co_yield 1;
  throw std::range_error("inner");
}

Generator<int> delegate_to(Generator<int>& inner) { co_yield from(inner); }

std::vector<int> values_of(Generator<int> generator) {
  std::vector<int> values;
  for (const int value : generator) values.push_back(value);
  return values;
}

std::exception_ptr range_error() { return std::make_exception_ptr(std::range_error("thrown in")); }

TEST(Generator, RangeForVisitsEveryValue) {
  EXPECT_THAT(values_of(countdown(3)), ElementsAre(3, 2, 1));
  EXPECT_THAT(values_of(countdown(0)), ElementsAre());
}

TEST(Generator, StartsAtTheFirstCallAndMovesOnlyWhenStepped) {
  int steps = 0;
  auto generator = [](int& count) -> Generator<int> {
    while (true) co_yield ++count;
  }(steps);
  EXPECT_EQ(steps, 0);
  EXPECT_EQ(generator.current(), 1);
  EXPECT_TRUE(generator.valid());
  EXPECT_EQ(generator.current(), 1);
  generator.next();
  EXPECT_EQ(steps, 2);
}

TEST(Generator, SendGivesTheYieldItsValueAndResultTakesTheReturnValue) {
  auto sum = adder();
  sum.send(2);
  sum.send(3);
  EXPECT_EQ(sum.current(), 5);
  EXPECT_THROW(sum.result(), std::logic_error);
  sum.next();  // Sends a default value.
  EXPECT_EQ(sum.result(), 5);
}

TEST(Generator, AnExceptionThrownInIsCaughtAtTheYieldOrComesBack) {
  auto sum = adder();
  sum.send(2);
  sum.throw_in(range_error());
  EXPECT_EQ(sum.current(), 0);

  auto careless = countdown(3);
  EXPECT_THROW(careless.throw_in(range_error()), std::range_error);
  EXPECT_FALSE(careless.valid());
}

TEST(Generator, AnExceptionFromTheBodyFinishesIt) {
  auto generator = fails_after_one();
  generator.next();
  EXPECT_THROW(generator.next(), std::range_error);
  generator.next();
  EXPECT_FALSE(generator.valid());
  EXPECT_THROW(generator.current(), std::logic_error);
  EXPECT_THROW(generator.throw_in(range_error()), std::range_error);
}

TEST(Generator, DelegationPassesValuesAndExceptionsInAndTheReturnValueOut) {
  auto outer = []() -> Generator<int, std::string, int> {
    const int total = co_yield from(adder());
    co_return std::to_string(total);
  }();
  outer.send(9);
  outer.throw_in(range_error());
  outer.send(4);
  EXPECT_EQ(outer.current(), 4);
  outer.send(0);
  EXPECT_EQ(outer.result(), "4");
}

TEST(Generator, ADelegatesExceptionCanBeCaughtByItsCaller) {
  const auto careful = []() -> Generator<int> {
    int last = 0;
    try {
      co_yield from(fails_after_one());
    } catch (const std::range_error&) {
      last = -1;
    }
    co_yield last;
  };
  EXPECT_THAT(values_of(careful()), ElementsAre(1, -1));
}

Generator<int> nest(int depth) {
  if (depth == 0) {
    co_yield 7;
  } else {
    co_yield from(nest(depth - 1));
  }
}

TEST(Generator, DelegationAHundredThousandDeepDoesNotOverflowTheStack) {
  EXPECT_THAT(values_of(nest(100'000)), ElementsAre(7));
}

Generator<int> hold(std::shared_ptr<int> resource, int depth) {
  if (depth > 0) co_yield from(hold(resource, depth - 1));
  co_yield *resource;
}

TEST(Generator, DestroyingAPausedChainReleasesWhatEachLinkHolds) {
  const auto resource = std::make_shared<int>(1);
  auto generator = hold(resource, 2);
  generator.next();
  EXPECT_GE(resource.use_count(), 4);
  generator = countdown(1);
  EXPECT_EQ(resource.use_count(), 1);
}

TEST(Generator, MovesWhilePausedAndYieldsMoveOnlyValues) {
  auto first = []() -> Generator<std::unique_ptr<int>> { co_yield std::make_unique<int>(5); }();
  first.next();
  auto second = std::move(first);
  EXPECT_EQ(*second.current(), 5);
}

TEST(Generator, RefusesToStepItself) {
  Generator<int> generator = countdown(0);
  generator = [](Generator<int>& self) -> Generator<int> {
    self.next();
    co_return;
  }(generator);
  EXPECT_THROW(generator.next(), std::logic_error);
}

TEST(Generator, RefusesToDelegateToOneThatHasStarted) {
  auto inner = countdown(2);
  inner.next();
  EXPECT_THROW(delegate_to(inner).next(), std::logic_error);
}

TEST(Generator, ADelegateRefusesToBeSteppedBehindItsCallersBack) {
  auto inner = countdown(2);
  auto outer = delegate_to(inner);
  outer.next();
  EXPECT_THROW(inner.next(), std::logic_error);
  EXPECT_THROW(inner.throw_in(range_error()), std::logic_error);
  EXPECT_THAT(values_of(std::move(outer)), ElementsAre(2, 1));
}

}  // namespace
}  // namespace generator_test
