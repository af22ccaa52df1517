// Coroutines and generators, written as anyone would. g++ 12 miscompiles these forms, and so it is
// refused; every other compiler must get them right.

#include <memory>
#include <string>

#include <gtest/gtest.h>

#include <fibloop/coro/generator.hpp>
#include <fibloop/fibloop.hpp>

namespace {

using namespace fibloop;

/// Its use count shows a copy that was destroyed twice, or never.
using Text = std::shared_ptr<const std::string>;

struct Fetch {
  Text url;
};

Promise<std::size_t> by_value(Fetch fetch) { co_return fetch.url->size(); }
Promise<std::size_t> by_reference(const Fetch& fetch) { return resolved(fetch.url->size()); }

class NaturalForm : public testing::Test {
 protected:
  void TearDown() override { EXPECT_EQ(text.use_count(), 1); }

  const Text text = std::make_shared<const std::string>("hello");
};

TEST_F(NaturalForm, ALambdaThatCapturesCanBeATemporaryInCoAwait) {
  ThreadPool pool;
  const auto measure = [&](Text name) -> Promise<std::size_t> {
    co_return co_await pool.submit([name] { return name->size(); });
  };
  EXPECT_EQ(await(measure(text)), 5U);
}

TEST_F(NaturalForm, AnAggregateCanBeATemporaryInCoAwait) {
  const auto measure = [](Text url) -> Promise<std::size_t> {
    co_return co_await by_value({.url = url}) + co_await by_reference({.url = url});
  };
  EXPECT_EQ(await(measure(text)), 10U);
}

TEST_F(NaturalForm, OneExpressionCanAwaitTwice) {
  const auto join = []() -> Promise<std::string> {
    const auto later = [] { return sleep(std::chrono::milliseconds(1)).then([] { return 4; }); };
    co_return co_await resolved(std::string("x")) + std::to_string(co_await later()) +
        std::to_string(co_await resolved(2));
  };
  EXPECT_EQ(await(join()), "x42");
}

TEST_F(NaturalForm, OneExpressionCanYieldTwice) {
  const auto subtract = []() -> Generator<int, int, int> { co_return (co_yield 5) - (co_yield 2); };
  auto generator = subtract();
  while (generator.valid()) generator.send(10 * generator.current());
  EXPECT_EQ(generator.result(), 30);
}

Generator<int, int> count_leaves(int depth) {
  if (depth == 0) {
    co_yield 0;
    co_return 1;
  }
  co_return (co_yield from(count_leaves(depth - 1))) + (co_yield from(count_leaves(depth - 1)));
}

TEST_F(NaturalForm, OneExpressionCanDelegateTwice) {
  auto leaves = count_leaves(3);
  int yields = 0;
  for (; leaves.valid(); leaves.next()) ++yields;
  EXPECT_EQ(yields, 8);
  EXPECT_EQ(leaves.result(), 8);
}

TEST_F(NaturalForm, CoAwaitCanBeACondition) {
  const auto count = []() -> Promise<int> {
    if (co_await resolved(1) == 1) co_return 3;
    co_return 0;
  };
  EXPECT_EQ(await(count()), 3);
}

TEST_F(NaturalForm, CoAwaitCanBeALoopsCondition) {
  const auto count = []() -> Promise<int> {
    int rounds = 0;
    while (co_await resolved(rounds) < 3) ++rounds;
    co_return rounds;
  };
  EXPECT_EQ(await(count()), 3);
}

TEST_F(NaturalForm, AnAggregateCanBeYielded) {
  const auto fetches = [](Text url) -> Generator<Fetch> { co_yield {.url = url}; };
  int count = 0;
  for (const Fetch& fetch : fetches(text)) count += fetch.url == text ? 1 : 0;
  EXPECT_EQ(count, 1);
}

}  // namespace
