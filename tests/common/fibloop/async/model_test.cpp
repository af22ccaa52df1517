// Runs random trees of timers, chains, tasks, combinators and groups, cancels them at a random
// time, and compares how and when they end with what a few lines of arithmetic predict.

#include <random>

#include <common/fibloop/loop/fixture.hpp>

namespace runtime_test {
namespace {

enum class Shape { timer, failure, chain, fiber, coroutine, timeout, all, race, group };

struct Plan {
  Shape shape;
  Duration delay;
  std::vector<Plan> parts;
};

struct Ending {
  Duration time;
  std::string error = "no error";

  bool ok() const { return error == "no error"; }
};

/// Delays are drawn from so many nanoseconds that no two events coincide.
Plan random_plan(std::mt19937_64& random, int depth) {
  Plan plan{.delay = Duration(random() % Duration(1h).count())};
  if (depth == 0 || random() % 5 == 0) {
    plan.shape = random() % 6 == 0 ? Shape::failure : Shape::timer;
    return plan;
  }
  plan.shape = static_cast<Shape>(2 + random() % 7);
  const std::size_t count = plan.shape == Shape::timeout ? 1 : 1 + random() % 3;
  while (plan.parts.size() < count) plan.parts.push_back(random_plan(random, depth - 1));
  return plan;
}

/// The reference: how the plan ends if it starts at `start`.
Ending predict(const Plan& plan, Duration start) {
  switch (plan.shape) {
    case Shape::timer:
      return {start + plan.delay};
    case Shape::failure:
      return {start + plan.delay, std::to_string(plan.delay.count())};
    case Shape::timeout: {
      const Ending inner = predict(plan.parts.front(), start);
      return inner.time < start + plan.delay ? inner : Ending{start + plan.delay, "timed out"};
    }
    case Shape::chain:
    case Shape::fiber:
    case Shape::coroutine: {
      Ending last{start};
      for (const Plan& part : plan.parts) {
        if (last.ok()) last = predict(part, last.time);
      }
      return last;
    }
    default: {
      std::vector<Ending> endings;
      endings.reserve(plan.parts.size());
      for (const Plan& part : plan.parts) endings.push_back(predict(part, start));
      std::ranges::sort(endings, {}, &Ending::time);
      if (plan.shape == Shape::race) return endings.front();
      const auto failure = std::ranges::find_if_not(endings, &Ending::ok);
      return failure != endings.end() ? *failure : endings.back();
    }
  }
}

Promise<> perform(const Plan& plan) {
  switch (plan.shape) {
    case Shape::timer:
      return sleep(plan.delay);
    case Shape::failure:
      return sleep(plan.delay).then([&] { fail_with(std::to_string(plan.delay.count()).c_str()); });
    case Shape::timeout:
      return timeout(perform(plan.parts.front()), plan.delay);
    case Shape::chain: {
      Promise<> last = resolved();
      for (const Plan& part : plan.parts) last = last.then([&] { return perform(part); });
      return last;
    }
    case Shape::fiber:
      return spawn([&] {
        for (const Plan& part : plan.parts) await(perform(part));
      });
    case Shape::coroutine:
      return spawn([&]() -> Promise<> {
        for (const Plan& part : plan.parts) co_await perform(part);
      });
    case Shape::group:
      return task_group([&](TaskGroup& group) {
        for (const Plan& part : plan.parts) group.spawn([&] { return perform(part); });
      });
    default: {
      std::vector<Promise<>> parts;
      parts.reserve(plan.parts.size());
      for (const Plan& part : plan.parts) parts.push_back(perform(part));
      return plan.shape == Shape::race ? race(parts) : all(parts);
    }
  }
}

class Model : public LoopTest {};

TEST_F(Model, RandomPlansEndAsPredictedAndLeaveNothingBehind) {
  for (int seed = 0; seed < 1000; ++seed) {
    SCOPED_TRACE(testing::Message() << "seed " << seed);
    std::mt19937_64 random(seed);
    const Plan plan = random_plan(random, 4);
    const Duration patience(random() % 4 == 0 ? 0 : random() % Duration(2h).count());
    Ending expected = predict(plan, clock.elapsed());
    if (clock.elapsed() + patience < expected.time) {
      expected = {clock.elapsed() + patience, "cancelled"};
    }

    const Promise<> work = perform(plan);
    Handle canceller = loop->after(patience, [&] { work.cancel(); });
    if (patience == 0s) work.cancel();
    ASSERT_EQ(error_of(work), expected.error);
    canceller.cancel();
    loop->run();  // A timer that was left behind would move the clock on.
    ASSERT_EQ(clock.elapsed().count(), expected.time.count());
    ASSERT_EQ(dump_tasks(), "no tasks\n");
  }
}

TEST_F(Model, TheLoopMayBeDestroyedAtAnyPointOfARandomPlan) {
  for (int seed = 0; seed < 500; ++seed) {
    std::mt19937_64 random(seed);
    const Plan plan = random_plan(random, 4);
    const Promise<> work = perform(plan).on_settled([](const Outcome<void>&) {});
    for (auto ticks = random() % 6; ticks > 0; --ticks) await(sleep(5min));
    if (random() % 2 == 0) work.cancel();
    loop.emplace(LoopOptions{.clock = &clock});
    ASSERT_FALSE(work.pending()) << "seed " << seed;
  }
}

}  // namespace
}  // namespace runtime_test
