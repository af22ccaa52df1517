// The order of a tick, watchers, errors and the loop's life, on every backend.

#include <fcntl.h>

#include <csignal>

#include <common/fibloop/loop/fixture.hpp>
#include <fibloop/os/socket.hpp>

namespace runtime_test {
namespace {

using os::Direction;

struct SocketWithInput {
  SocketWithInput() { EXPECT_EQ(ends.second.write("x"), 1U); }
  int number() const { return ends.first.number(); }
  std::pair<os::Socket, os::Socket> ends = os::Socket::pair();
};

class Tick : public BackendTest {
 protected:
  Handle watch_input(Callback callback) {
    return loop->watch(socket.number(), Direction::read, std::move(callback));
  }
  SocketWithInput socket;
};
INSTANTIATE_TEST_SUITE_P(On, Tick, backends(), backend_name);

TEST_P(Tick, RunsDeferredCallsTimersWatchersAndSignalsEachFollowedByItsReactions) {
  const auto reacting = [this](const char* word) {
    return [this, word] {
      resolved().then(noting("reaction")).detach();
      note(word);
    };
  };
  const Handle listener = loop->on_signal(SIGUSR1, reacting("signal"));
  const Handle watcher = watch_input(reacting("watcher"));
  const Handle timer = loop->after(0s, reacting("timer"));
  loop->defer(reacting("deferred"));
  std::raise(SIGUSR1);
  run_one_tick();
  EXPECT_EQ(log, "deferred reaction timer reaction watcher reaction signal reaction");
}

TEST_P(Tick, WhatIsAddedDuringATickWaitsForTheNext) {
  Handle watcher;
  loop->defer([&] {
    watcher = watch_input(noting("watcher"));
    loop->after(0s, noting("timer")).detach();
    loop->defer(noting("deferred"));
  });
  run_one_tick();
  EXPECT_EQ(log, "");
  run_one_tick();
  EXPECT_EQ(log, "deferred timer watcher");
}

TEST_P(Tick, EndlessReactionsYieldsAndInstantWaitsCannotStarveInput) {
  int ticks = 0;
  std::function<void()> react = [&] { resolved().then(react).detach(); };
  react();
  spawn([] {
    while (true) yield();
  }).detach();
  spawn([] {
    while (true) await(resolved());
  }).detach();
  spawn([]() -> Promise<> {
    while (true) co_await resolved();
  }).detach();
  const Handle watcher = watch_input([&] { ++ticks; });
  for (int tick = 0; tick < 5; ++tick) run_one_tick();
  EXPECT_EQ(ticks, 5);
}

TEST_P(Tick, RunReturnsWhenOnlyBackgroundCallbacksAreLeft) {
  loop->run();
  Handle watcher = loop->watch(socket.ends.second.number(), Direction::read, noting("input"));
  Handle periodic = loop->every(2s, noting("background"));
  watcher.set_background();
  periodic.set_background();
  loop->after(3s, noting("last")).detach();
  loop->run();
  EXPECT_EQ(log, "background last");
  EXPECT_EQ(clock.elapsed(), 3s);
}

TEST_P(Tick, StopFinishesTheTickAndALaterRunCarriesOn) {
  loop->after(0s, noting("now")).detach();
  loop->after(1s, noting("later")).detach();
  run_one_tick();
  EXPECT_EQ(log, "now");
  loop->run();
  EXPECT_EQ(log, "now later");
}

TEST_P(Tick, RunInsideTheLoopAndASecondLoopAreErrors) {
  loop->defer([this] { loop->run(); });
  EXPECT_THROW(loop->run(), std::logic_error);
  EXPECT_THROW(Loop(), std::logic_error);
  EXPECT_EQ(&Loop::current(), &*loop);
}

TEST_P(Tick, ASocketThatTakesAClosedOnesNumberDoesNotGetItsEvent) {
  std::array<SocketWithInput, 2> ready;
  std::array<Handle, 2> watchers;
  const auto silent = os::Socket::pair();
  for (const int index : {0, 1}) {
    watchers[index] = loop->watch(ready[index].number(), Direction::read, [&, other = 1 - index] {
      note("first");
      for (Handle& watcher : watchers) watcher.cancel();
      watchers[other].cancel();
      ::dup2(silent.first.number(), ready[other].number());
      watchers[other] = loop->watch(ready[other].number(), Direction::read, noting("stale"));
    });
  }
  run_one_tick();
  run_one_tick();
  EXPECT_EQ(log, "first");
}

TEST_P(Tick, AClosedDescriptorsDuplicateDoesNotWakeTheLoop) {
  use_real_clock();
  const os::Descriptor duplicate(::dup(socket.number()));
  Handle watcher = watch_input([] {});
  run_one_tick();
  watcher.cancel();
  socket.ends.first = os::Socket(os::Descriptor());

  int ticks = 0;
  loop->after(20ms, [] {}).detach();
  detail::Scheduler::run_until([&] { return ++ticks > 100; });
  EXPECT_LT(ticks, 10);
}

TEST_P(Tick, UnreadInputFiresEveryTick) {
  const Handle watcher = watch_input(noting("input"));
  run_one_tick();
  run_one_tick();
  socket.ends.first.read();
  run_one_tick();
  EXPECT_EQ(log, "input input");
}

TEST_P(Tick, ASecondWatcherOfOneDirectionIsAnErrorThatSaysSo) {
  const Handle reader = watch_input(noting("read"));
  const Handle writer = loop->watch(socket.number(), Direction::write, noting("write"));
  EXPECT_THAT(message_of(outcome_of([&] { return watch_input([] {}); }).error),
              HasSubstr("has a read watcher already"));
  run_one_tick();
  EXPECT_EQ(log, "read write");
}

TEST_P(Tick, AFileIsAlwaysReadyAndABadDescriptorIsRefused) {
  const os::Descriptor file(::open("/dev/null", O_RDONLY));
  await(readable(file.number()));
  EXPECT_THROW(readable(-1).detach(), std::invalid_argument);
  EXPECT_THROW(readable(999).detach(), std::system_error);
  EXPECT_FALSE(loop->has_work());
}

TEST_P(Tick, TheErrorHandlerGetsExceptionsAndTheLoopGoesOn) {
  loop->on_error([this](const std::exception_ptr& error) { note(message_of(error)); });
  loop->defer([] { fail_with("deferred"); });
  loop->after(0s, [] { fail_with("timer"); }).detach();
  const Handle watcher = watch_input([] { fail_with("watcher"); });
  run_one_tick();
  run_one_tick();
  EXPECT_EQ(log, "deferred timer watcher watcher");
}

TEST_P(Tick, WithNoHandlerAnExceptionLeavesRunAndQueuedWorkSurvives) {
  loop->defer([this] {
    resolved().then(noting("reaction")).detach();
    fail_with("oops");
  });
  loop->defer(noting("deferred"));
  loop->after(0s, noting("timer")).detach();
  EXPECT_THROW(loop->run(), std::runtime_error);
  loop->run();
  EXPECT_EQ(log, "reaction deferred timer");
}

TEST_P(Tick, DestroyingTheLoopDropsCallbacksUncalledAndHandlesMayOutliveIt) {
  const auto token = std::make_shared<int>();
  const auto callback = [this, token] { note("called"); };
  loop->defer(callback);
  loop->post(callback);
  loop->on_signal(SIGUSR1, callback).detach();
  Handle old = loop->every(1s, callback);
  watch_input(callback).detach();
  use_real_clock();
  EXPECT_EQ(token.use_count(), 2);

  loop->after(0s, noting("new")).detach();
  old.cancel();
  loop->run();
  EXPECT_EQ(log, "new");
}

}  // namespace
}  // namespace runtime_test
