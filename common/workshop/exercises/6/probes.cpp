// Exercise 6's parts, one by one, on a clock that the probes move.

#include <random>
#include <set>

#include "main.cpp"
#include "tutor/loop_probes.hpp"

namespace probes {
namespace {

using namespace tutor;

Clock::time_point at(int second) { return Clock::time_point(second * 1s); }

void pushing() {
  probe("push",
        "I pushed timers for 5, 8, 3, 9, 1 and 4 s, and looked at next_deadline() after each.");
  TimerQueue queue;
  std::set<TimerId> ids;
  int earliest = 99;
  for (const int second : {5, 8, 3, 9, 1, 4}) {
    const TimerId id = queue.push(at(second), [] {});
    expect(!queue.empty(), {"the timer is not kept", "The queue is still empty().",
                            "Store the callback in callbacks_, under the timer's id."});
    expect(id != 0 && ids.insert(id).second,
           {"a timer has no id of its own", fmt::format("push returned {}.", id),
            "Ids count up from 1, since 0 stands for no timer. Increase last_id_ first."});
    if_missing("push must add an entry to heap_ as well: the deadline and the id.");
    earliest = std::min(earliest, second);
    const auto front = (queue.next_deadline() - at(0)) / 1s;
    expect(front == earliest,
           {"the earliest deadline is not at the front",
            fmt::format("next_deadline() is {} s, and the earliest is {} s.", front, earliest),
            front == 8 ? "By default a heap has its largest on top. Give push_heap std::greater()."
                       : "Add the entry at the back of heap_, and then restore the order with "
                         "push_heap and std::greater()."});
  }
  step("I cancelled each of them, by the id that push had returned.");
  for (const TimerId id : ids) queue.cancel(id);
  expect(queue.empty(), {"push returns another id than it stores", "The queue is not empty().",
                         "Use one id for callbacks_, for heap_ and for the result."});
  pass("the earliest deadline is at the front");
}

void popping() {
  probe("pop", "I pushed 60 timers in a mixed order, some with equal deadlines, and popped them.");
  TimerQueue queue;
  std::vector<std::pair<int, int>> timers;  // The deadline, and the order of pushing.
  std::minstd_rand random;
  int called = -1;
  for (int index = 0; index < 60; ++index) {
    timers.emplace_back(random() % 25, index);
    queue.push(at(timers.back().first), [&called, index] { called = index; });
  }
  std::ranges::sort(timers);
  for (const auto& [second, index] : timers) {
    expect(!queue.empty(), {"pop takes out too much", "The queue was empty with timers to come.",
                            "Take out one entry of heap_, and the callback with that entry's id."});
    expect(
        queue.next_deadline() == at(second),
        {"pop leaves the heap out of order",
         fmt::format("After a pop, next_deadline() is {} s, and not {} s.",
                     (queue.next_deadline() - at(0)) / 1s, second),
         "pop_heap, with std::greater(), moves the earliest entry to the back. Then pop_back must "
         "take it off. Erasing the front does not keep the order."});
    called = -1;
    const Callback callback = queue.pop();
    expect(called < 0, {"pop calls the timer", "The callback ran inside pop.",
                        "Return it: the loop calls it."});
    expect(
        callback != nullptr,
        {"pop returns no callback", "It was empty, though the timer had not been cancelled.",
         "Look it up in callbacks_ by the id in the heap's earliest entry, and move it out before "
         "you erase it. push must have put the same id in both."});
    callback();
    expect(called == index, {"pop returns another timer's callback",
                             fmt::format("I expected timer {} and got timer {}.", index, called),
                             "The earliest entry is at the front before pop_heap, and at the back "
                             "after it. Read its id from there, before pop_back."});
  }
  expect(queue.empty(),
         {"a timer that has fired is kept", "After the last pop, the queue is not empty().",
          "pop must erase the callback from callbacks_ too."});

  step("I pushed timers for 1, 2, 3 and 4 s, cancelled the first, and popped.");
  if_thrown(
      "A cancelled timer is still in the heap, but has no callback. Return an empty one for it.");
  if_missing(
      "A cancelled timer is still in the heap, but callbacks_ has no entry for it. Return an empty "
      "callback then.");
  const TimerId first = queue.push(at(1), [] {});
  for (const int second : {2, 3, 4}) queue.push(at(second), [] {});
  queue.cancel(first);
  expect(queue.pop() == nullptr,
         {"pop skips a cancelled timer", "It returned a later timer's callback.",
          "The loop has compared only the first deadline with the clock, so the next timer would "
          "fire early. Return an empty callback."});
  for (int left = 3; left > 0; --left) queue.pop();
  expect(queue.empty(), {"a cancelled timer comes back", "The queue never became empty().",
                         "operator[] adds the entry that it does not find. Use find or extract."});
  pass("timers come out in order, and a cancelled one has no callback");
}

/// Runs the loop with polls that take 1 ms, whatever their timeout. Returns how many there were.
int run_in_small_steps(Loop& loop, const Diagnosis& if_endless) {
  int polls = 0;
  fakes.poll = [&](int) {
    expect(++polls < 200, if_endless);
    *fakes.now += 1ms;
    return 0;
  };
  loop.run();
  return polls;
}

void running_timers() {
  const Diagnosis never{"a timer that is due does not fire", "200 ms later, the loop still had it.",
                        "While the next deadline is not after Clock::now(), pop and call."};
  probe("run-timers", "I set timers for 10, 10, 10 and 30 ms, and let each poll take 1 ms.");
  if_missing("An empty timer queue has no next_deadline(). Test empty() first, each time round.");
  Loop loop;
  const auto start = Clock::now();
  std::vector<long> fired;
  for (const auto delay : {10ms, 10ms, 10ms, 30ms}) {
    loop.after(delay, [&] { fired.push_back(milliseconds_since(start)); });
  }
  run_in_small_steps(loop, never);
  const std::string seen = fmt::format("They fired at {} ms.", fired);
  expect(fired.size() == 4, {"a timer is popped and not called", seen, "Call what pop() returns."});
  expect(fired[0] >= 10 && fired[3] >= 30,
         {"a timer fires early", seen,
          "Pop only while the next deadline is not after the clock's time."});
  expect(fired[2] == fired[0],
         {"only one timer fires in a tick", seen, "Several may be due. Loop until none is."});

  step("I set timers for 1, 2 and 3 ms, and cancelled the first.");
  if_thrown("pop() returns an empty callback for a cancelled timer. Skip that one.");
  const TimerId first = loop.after(1ms, [] {});
  int calls = 0;
  for (const auto delay : {2ms, 3ms}) loop.after(delay, [&] { ++calls; });
  loop.cancel(first);
  run_in_small_steps(loop, never);
  expect(calls == 2, {"a cancelled timer takes another along", "A later one was not called.",
                      "Call pop() once for each timer, and keep its result in a variable."});

  step("I set a timer of 0 ms whose callback sets the same again, 100 times over.");
  calls = 0;
  Callback again = [&] {
    if (++calls < 100) loop.after(0ms, again);
  };
  loop.after(0ms, again);
  expect(
      run_in_small_steps(loop, never) > 50,
      {"timers can keep the loop from polling", "They ran one after another, with no poll between.",
       "Read the clock once, before the loop. A timer that is set meanwhile then waits for the "
       "next tick, and the sockets get their turn."});
  pass("every timer that is due fires, and no other");
}

/// The timeout of the loop's first poll.
int first_timeout(Loop& loop) {
  fakes.poll = [](int timeout_ms) -> int { throw timeout_ms; };  // NOLINT(misc-throw-*)
  try {
    loop.run();
  } catch (const int timeout_ms) {  // NOLINT(misc-throw-*)
    return timeout_ms;
  }
  fail({"the loop ends without a poll", "It still had something to wait for."});
}

int timeout_after(const std::function<void(Loop&)>& set_up) {
  Loop loop;
  set_up(loop);
  return first_timeout(loop);
}

void polling() {
  const auto seen = [](int timeout) { return fmt::format("The poll's timeout was {}.", timeout); };
  probe("poll-timeout", "I set a timer for 2.5 s.");
  int timeout = timeout_after([](Loop& loop) { loop.after(2500ms, [] {}); });
  expect(timeout >= 0,
         {"the poll sleeps through a timer", seen(timeout) + " That means no limit.",
          "Return the milliseconds that are left: next_deadline() less Clock::now()."});
  expect(timeout != 0,
         {"the loop spins until a timer is due", seen(timeout),
          "Return the milliseconds that are left: next_deadline() less Clock::now()."});
  expect(timeout != 2499, {"the timeout is rounded down", seen(timeout) + " 2499.99 ms were left.",
                           "The poll then returns just before the deadline, and the loop spins for "
                           "the rest. Round up, with std::chrono::ceil."});
  expect(
      timeout == 2500 || timeout == 2501,
      {"the timeout is not the time to the next deadline", seen(timeout) + " 2500 ms were left.",
       "Work it out from next_deadline() and Clock::now(), in milliseconds: a Duration's count() "
       "is in nanoseconds."});

  step("I let a timer's callback take so long that the next timer was 50 ms overdue.");
  timeout = timeout_after([](Loop& loop) {
    loop.after(0ms, [] { *fakes.now += 60ms; });
    loop.after(10ms, [] {});
  });
  expect(timeout == 0,
         {"an overdue timer gives a wrong timeout", seen(timeout),
          "The time left is negative then, which epoll takes for no limit. Return 0."});

  step("I let a timer defer a call, with another timer 5 s away.");
  const auto defers = [](Loop& loop) { loop.after(0ms, [&loop] { loop.defer([] {}); }); };
  const char* const ready_first =
      "If ready_ is not empty, the poll must not sleep. Test that first, and return 0.";
  timeout = timeout_after([&](Loop& loop) {
    defers(loop);
    loop.after(5s, [] {});
  });
  expect(timeout == 0, {"the poll sleeps though work is ready", seen(timeout), ready_first});
  step("I let the only timer defer a call.");
  timeout = timeout_after(defers);
  expect(timeout == 0, {"the poll sleeps though work is ready", seen(timeout), ready_first});

  step("I watched a socket, and set no timer.");
  if_missing("With no timer, there is no next_deadline(). Test for that first, and return -1.");
  const auto ends = Socket::pair();
  timeout =
      timeout_after([&](Loop& loop) { loop.watch(ends.first.number(), Direction::read, [] {}); });
  expect(timeout < 0,
         {"the loop wakes with nothing to do", seen(timeout), "With no timer, return -1."});

  step("I set a timer for 30 days.");
  timeout = timeout_after([](Loop& loop) { loop.after(30 * 24h, [] {}); });
  expect(timeout >= 2500,
         {"a distant deadline overflows the timeout", seen(timeout),
          "An int holds only 24 days of milliseconds. Limit the time left, say to 24h."});
  pass("the poll sleeps until the next deadline, and no longer");
}

void sleeping() {
  probe("sleep", "I ran two tasks. One slept for 300 ms, and the other twice for 100 ms.");
  const Diagnosis spins{"sleep keeps the loop busy", "The loop never slept meanwhile.",
                        "Set one timer whose callback wakes the task, and suspend until then."};
  if_stuck(spins);
  if_crashed(
      "A sleeping task is owned only by the callback that can wake it. So that must capture the "
      "shared_ptr from Task::current(), taken before the suspend, and not a raw pointer.");
  const auto start = Clock::now();
  std::vector<long> woke;
  for (const auto& delays : {std::vector{300ms}, std::vector{100ms, 100ms}}) {
    spawn(Fiber([&woke, start, delays] {
      for (const auto delay : delays) {
        ::sleep(Duration(delay));
        woke.push_back(milliseconds_since(start) / 10 * 10);
      }
    }));
  }
  expect(run_until_idle(Loop::current(), 20), spins);
  const std::string seen = fmt::format("They woke at {} ms, and not at [100, 200, 300].", woke);
  expect(woke.size() == 3,
         {"a sleeping task is never woken", seen,
          "Set the timer before suspending, and have its callback call wake() on this task. Take "
          "Task::current() first and capture it: inside the callback, it is some other task."});
  expect(woke.back() > 0,
         {"sleep does not wait", seen,
          "After setting a timer for `delay` that wakes the task, call Fiber::suspend()."});
  expect(
      woke == std::vector<long>{100, 200, 300},
      {"a task sleeps for the wrong time", seen,
       "Set one timer for `delay`, whose callback wakes this very task, and then suspend. A loop "
       "that waits for the clock would hold up the other tasks."});
  pass("a sleeping task lets the others run");
}

}  // namespace
}  // namespace probes

void run_probes() {
  tutor::use_fake_clock();
  probes::pushing();
  probes::popping();
  probes::running_timers();
  probes::polling();
  probes::sleeping();
}
