// Runs random trees of waits, chains, tasks, combinators and groups, cancels them at a random time,
// and compares how and when they end with what a few lines of arithmetic predict. Along the way,
// no part may still be alive when its parent hears of the outcome.

#include <random>

#include <common/fibloop/loop/fixture.hpp>

namespace runtime_test {
namespace {

// The first six are leaves: each waits for `delay` in its own way.
enum class Shape {
  timer,
  failure,
  event,
  mutex,
  channel_receive,
  channel_send,
  chain,
  fiber,
  coroutine,
  clean_up,
  timeout,
  all,
  race,
  any,
  settle,
  group
};
constexpr int leaf_shapes = 6;
constexpr int shapes = 16;

struct Plan {
  Shape shape;
  Duration delay;
  std::vector<Plan> parts;
  mutable int alive = 0;  // How many of its own tasks and waits have begun and not ended.
};

struct Ending {
  Duration time;
  std::string error = "no error";

  bool ok() const { return error == "no error"; }
  bool cancelled() const { return error == "cancelled"; }
};

constexpr Duration never = Duration::max();

/// Delays are drawn from so many nanoseconds that no two events coincide.
Plan random_plan(std::mt19937_64& random, int depth) {
  Plan plan{.delay = Duration(random() % Duration(1h).count())};
  const bool leaf = depth == 0 || random() % 5 == 0;
  plan.shape = static_cast<Shape>(leaf ? random() % leaf_shapes
                                       : leaf_shapes + random() % (shapes - leaf_shapes));
  if (leaf) return plan;
  const bool one_part = plan.shape == Shape::timeout || plan.shape == Shape::clean_up;
  const std::size_t count = one_part ? 1 : 1 + random() % 3;
  while (plan.parts.size() < count) plan.parts.push_back(random_plan(random, depth - 1));
  return plan;
}

/// For a failure's message: each part's shape as a number, and its delay in seconds.
std::string outline(const Plan& plan) {
  std::string text = fmt::format("({} {}s", static_cast<int>(plan.shape), plan.delay / 1s);
  for (const Plan& part : plan.parts) text += ' ' + outline(part);
  return text + ')';
}

// The reference: how a plan ends if it starts at `start`, and is cancelled at `cancel`.

Ending predict(const Plan& plan, Duration start, Duration cancel);

Ending predict_one_after_another(const Plan& plan, Duration start, Duration cancel) {
  Ending last{start};
  for (const Plan& part : plan.parts) {
    if (!last.ok()) break;
    // A part that ended well in spite of a cancellation leaves it for the next.
    last = cancel <= last.time ? Ending{last.time, "cancelled"} : predict(part, last.time, cancel);
  }
  return last;
}

Ending predict_side_by_side(const Plan& plan, Duration start, Duration cancel) {
  const auto endings_if_cancelled_at = [&](Duration time) {
    std::vector<Ending> endings;
    endings.reserve(plan.parts.size());
    for (const Plan& part : plan.parts) endings.push_back(predict(part, start, time));
    std::ranges::sort(endings, {}, &Ending::time);
    return endings;
  };
  const auto decides = [&](const Ending& ending) {
    if (ending.cancelled() || plan.shape == Shape::settle) return false;
    return plan.shape == Shape::race || ending.ok() == (plan.shape == Shape::any);
  };

  const std::vector<Ending> endings = endings_if_cancelled_at(cancel);
  if (const auto decider = std::ranges::find_if(endings, decides); decider != endings.end()) {
    return {endings_if_cancelled_at(std::min(cancel, decider->time)).back().time, decider->error};
  }
  const Duration end = endings.back().time;
  const bool cut_short =
      plan.shape == Shape::group ? cancel <= end : std::ranges::any_of(endings, &Ending::cancelled);
  if (cut_short) return {end, "cancelled"};
  return {end, plan.shape == Shape::any ? "all failed" : "no error"};
}

Ending predict(const Plan& plan, Duration start, Duration cancel) {
  const Duration due = start + plan.delay;
  if (plan.parts.empty()) {
    if (cancel < due) return {cancel, "cancelled"};
    return {due, plan.shape == Shape::failure ? std::to_string(plan.delay.count()) : "no error"};
  }
  switch (plan.shape) {
    case Shape::clean_up: {
      const Ending inner = predict(plan.parts.front(), start, cancel);
      return {inner.time + plan.delay, inner.error};
    }
    case Shape::timeout: {
      const Ending inner = predict(plan.parts.front(), start, std::min(cancel, due));
      return inner.cancelled() && due < cancel ? Ending{inner.time, "timed out"} : inner;
    }
    case Shape::chain:
    case Shape::fiber:
    case Shape::coroutine:
      return predict_one_after_another(plan, start, cancel);
    default:
      return predict_side_by_side(plan, start, cancel);
  }
}

// The real thing.

int alive_below(const Plan& plan) {
  int count = 0;
  for (const Plan& part : plan.parts) count += part.alive + alive_below(part);
  return count;
}

/// Counts the plan as alive for as long as the result lasts.
std::shared_ptr<void> sign_of_life(const Plan& plan) {
  ++plan.alive;
  return {nullptr, [&plan](void* /*unused*/) { --plan.alive; }};
}

/// Waits for `wait`, which `release` ends after the plan's delay.
template <typename T>
Promise<> released_later(const Plan& plan, Promise<T> wait, Callback release) {
  return wait.then([timer = Loop::current().after(plan.delay, std::move(release))](auto&&...) {});
}

/// Takes the plan's delay, and cannot be hurried.
Promise<> clean_up_slowly(const Plan& plan) {
  return make_promise([&](Deferred<>& done) {
    done.on_cancel_request([] {});
    Loop::current()
        .after(plan.delay,
               [done = std::move(done), life = sign_of_life(plan)]() mutable { done.resolve(); })
        .detach();
  });
}

Promise<> perform(const Plan& plan);

Promise<> perform_leaf(const Plan& plan) {
  const Channel<int> channel(0);
  switch (plan.shape) {
    case Shape::failure:
      return sleep(plan.delay).then([&] { fail_with(std::to_string(plan.delay.count()).c_str()); });
    case Shape::event: {
      const auto event = std::make_shared<Event>();
      return released_later(plan, event->wait(), [event] { event->set(); });
    }
    case Shape::mutex: {
      const auto mutex = std::make_shared<Mutex>();
      Permit held = *mutex->try_lock();
      return released_later(plan, mutex->lock(),
                            [mutex, held = std::move(held)]() mutable { held.release(); });
    }
    case Shape::channel_receive:
      return released_later(plan, channel.receive(), [channel] { channel.send(1).detach(); });
    case Shape::channel_send:
      return released_later(plan, channel.send(1), [channel] { channel.receive().detach(); });
    default:
      return sleep(plan.delay);
  }
}

Promise<> perform_side_by_side(const Plan& plan) {
  std::vector<Promise<>> parts;
  parts.reserve(plan.parts.size());
  for (const Plan& part : plan.parts) parts.push_back(perform(part));
  if (plan.shape == Shape::all) return all(parts);
  if (plan.shape == Shape::race) return race(parts);
  if (plan.shape == Shape::settle) return settle(parts).then([](auto&&) {});
  return any(parts).catch_error<AllFailed>([](const AllFailed&) { fail_with("all failed"); });
}

Promise<> perform_unchecked(const Plan& plan) {
  if (plan.parts.empty()) return perform_leaf(plan).finally([life = sign_of_life(plan)] {});
  switch (plan.shape) {
    case Shape::timeout:
      return timeout(perform(plan.parts.front()), plan.delay);
    case Shape::clean_up:
      return perform(plan.parts.front()).finally([&] { return clean_up_slowly(plan); });
    case Shape::chain: {
      Promise<> last = perform(plan.parts.front());
      for (const Plan& part : std::span(plan.parts).subspan(1)) {
        last = last.then([] { return sleep(0s); }).then([&] { return perform(part); });
      }
      return last;
    }
    case Shape::fiber:
      return spawn([&] {
        const auto life = sign_of_life(plan);
        for (const Plan& part : plan.parts) {
          yield();
          await(perform(part));
        }
      });
    case Shape::coroutine:
      return spawn([&]() -> Promise<> {
        const auto life = sign_of_life(plan);
        for (const Plan& part : plan.parts) {
          co_await next_turn;
          co_await perform(part);
        }
      });
    case Shape::group:
      return task_group([&](TaskGroup& group) {
        for (const Plan& part : plan.parts) group.spawn([&] { return perform(part); });
      });
    default:
      return perform_side_by_side(plan);
  }
}

Promise<> perform(const Plan& plan) {
  return perform_unchecked(plan).finally([&] { EXPECT_EQ(plan.alive + alive_below(plan), 0); });
}

class Model : public LoopTest {
 protected:
  ~Model() override {
    // A group reports the failures after its first. They must be the plan's, and nothing else.
    loop.reset();
    std::erase_if(unobserved, [](const std::string& error) {
      return std::isdigit(error.front()) != 0 || error == "all failed" || error == "timed out";
    });
  }
};

TEST_F(Model, RandomPlansEndAsPredictedAndLeaveNothingBehind) {
  for (int seed = 0; seed < 2000; ++seed) {
    SCOPED_TRACE(testing::Message() << "seed " << seed);
    std::mt19937_64 random(seed);
    const Plan plan = random_plan(random, 4);
    const Duration patience(random() % Duration(2h).count());
    const bool cancelled = random() % 4 != 0;
    const Ending expected =
        predict(plan, clock.elapsed(), cancelled ? clock.elapsed() + patience : never);

    const Promise<> work = perform(plan);
    Handle canceller = cancelled ? loop->after(patience, [&] { work.cancel(); }) : Handle();
    ASSERT_EQ(error_of(work), expected.error) << outline(plan) << " for " << patience / 1s << "s";
    ASSERT_EQ(clock.elapsed().count(), expected.time.count());
    ASSERT_EQ(dump_tasks(), "no tasks\n");
    canceller.cancel();
    ASSERT_FALSE(loop->has_work());
  }
}

TEST_F(Model, APlanThatIsCancelledAtOnceLeavesNothingBehind) {
  for (int seed = 0; seed < 500; ++seed) {
    std::mt19937_64 random(seed);
    const Plan plan = random_plan(random, 4);
    const Promise<> work = perform(plan);
    work.cancel();
    ASSERT_EQ(error_of(work), "cancelled") << "seed " << seed;
    ASSERT_FALSE(loop->has_work()) << "seed " << seed;
  }
}

TEST_F(Model, TheLoopMayEndAtAnyPointOfARandomPlan) {
  for (int seed = 0; seed < 500; ++seed) {
    std::mt19937_64 random(seed);
    const Plan plan = random_plan(random, 4);
    const Promise<> work = perform(plan).on_settled([](const Outcome<void>&) {});
    for (auto ticks = random() % 6; ticks > 0; --ticks) await(sleep(5min));
    if (random() % 2 == 0) work.cancel();
    if (random() % 2 == 0) run([] {}, /*grace=*/24h);
    loop.emplace(LoopOptions{.clock = &clock});
    ASSERT_FALSE(work.pending()) << "seed " << seed;
    ASSERT_EQ(plan.alive + alive_below(plan), 0) << "seed " << seed;
  }
}

}  // namespace
}  // namespace runtime_test
