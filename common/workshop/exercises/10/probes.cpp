// Exercise 10's parts, from the innermost wait to the group, and then the job.

#include <poll.h>

#include <ctime>
#include <future>

#include "main.cpp"
#include "tutor/loop_probes.hpp"

namespace probes {
namespace {

using namespace tutor;

/// Runs what is ready. No time passes.
void run_ready() {
  int polls = 0;
  steer_loop([&](int timeout_ms) -> std::optional<int> {
    expect(++polls < 100, {"the loop spins", "It was never left with nothing to do.",
                           "Do not keep looking at a flag. Leave a callback, and suspend."});
    if (timeout_ms != 0 && polls > 1 && last_poll_count == 0) return std::nullopt;
    return 0;
  });
}

void let_pass(Duration time) {
  *fakes.now += time;
  run_ready();
}

/// How a promise stands, in words for a report.
template <typename T>
std::string state_of(const Promise<T>& promise) {
  if (promise.pending()) return "pending";
  try {
    std::ignore = promise.result();
    return "resolved";
  } catch (const Cancelled&) {
    return "Cancelled";
  } catch (const TimedOut&) {
    return "TimedOut";
  } catch (const std::exception& error) {
    return error.what();
  }
}

template <typename T>
void expect_state(const Promise<T>& promise, std::string_view wanted, const std::string& title,
                  const std::string& cause) {
  const std::string state = state_of(promise);
  expect(state == wanted,
         {title, fmt::format("It is {}, and should be {}.", state, wanted), cause});
}

/// Work that takes its time to stop: it only counts the requests, and the probe ends it.
struct Work {
  Cancellable<int> promise() const {
    return {result.promise(), [asked = asked] { ++*asked; }};
  }
  void stop() const {
    result.reject(std::make_exception_ptr(Cancelled()));
    run_ready();
  }
  void finish() const {
    result.resolve(7);
    run_ready();
  }

  Deferred<int> result;
  std::shared_ptr<int> asked = std::make_shared<int>();
};

/// Starts a task, and lets it run to its first wait.
Cancellable<> start(const Callback& body) {
  Cancellable<> task = spawn(Fiber(body));
  run_ready();
  return task;
}

void cancel(const auto& work) {
  work.cancel();
  run_ready();
}

bool is_cancelled(const Task& task) {
  try {
    task.throw_if_cancelled();
    return false;
  } catch (const Cancelled&) {
    return true;
  }
}

void cancelling() {
  probe("cancel", "I cancelled a task that had not said how to end its wait.");
  if_thrown("cancel() runs in whoever asks, and must not throw. It only notes the request.");
  if_missing(
      "The task may be in no wait, or in one that cannot be ended. Test stop_waiting_ first.");
  const auto idle = std::make_shared<Task>(Fiber([] {}));
  idle->cancel();
  expect(is_cancelled(*idle),
         {"a cancellation is not remembered", "throw_if_cancelled did not throw.",
          "Set cancelled_, whether or not the task is waiting."});

  step("I gave a task a callback with on_cancel, and cancelled the task twice.");
  int calls = 0;
  const auto task = std::make_shared<Task>(Fiber([] {}));
  task->on_cancel([&] {
    ++calls;
    expect(is_cancelled(*task),
           {"the wait is ended before the request is noted",
            "Inside the callback, the task did not count as cancelled.", "Set cancelled_ first."});
  });
  expect(calls == 0, {"on_cancel calls back with no cancellation", "The callback ran at once.",
                      "Call it at once only if cancelled_ is set."});
  task->cancel();
  expect(calls > 0, {"a cancellation does not reach the wait", "The callback was not called.",
                     "on_cancel must keep it in stop_waiting_, and cancel must call it at once."});
  task->cancel();
  expect(calls == 1, {"a wait is ended twice", "The callback ran again.",
                      "Empty stop_waiting_ as you call it, with std::exchange."});
  expect(is_cancelled(*task), {"a cancellation is forgotten", "throw_if_cancelled did not throw.",
                               "cancelled_ stays set, so that every later wait ends too."});

  step("I gave on_cancel a callback, and then nullptr, on a task that was cancelled already.");
  if_missing("After a wait, on_cancel gets nullptr. Do not call that.");
  calls = 0;
  idle->on_cancel([&] { ++calls; });
  expect(calls > 0,
         {"a cancellation that came before the wait is lost", "The callback was not called.",
          "Nobody will call cancel again. If cancelled_ is set, on_cancel must end the "
          "new wait itself."});
  idle->cancel();
  idle->on_cancel(nullptr);
  expect(calls == 1, {"a wait is ended twice", "A second cancel() ran the callback again.",
                      "If on_cancel calls it, it must not stay in stop_waiting_ as well."});
  expect(is_cancelled(*idle), {"a cancellation is forgotten", "throw_if_cancelled did not throw.",
                               "cancelled_ stays set, so that every later wait ends too."});

  step("I gave a task a callback, took it back with nullptr, and cancelled the task.");
  const auto other = std::make_shared<Task>(Fiber([] {}));
  other->on_cancel([&] { ++calls; });
  other->on_cancel(nullptr);
  other->cancel();
  expect(calls == 1, {"a callback cannot be taken back", "It was called after its wait was over.",
                      "on_cancel must store nullptr too."});

  step("I cancelled a task that awaited a plain Promise.");
  const char* const only_asks =
      "cancel must not wake the task itself. Only the wait knows how it can be ended.";
  const Deferred<int> plain;
  bool came_back = false;
  const Cancellable<> waiter = start([&] {
    const os::ScopeExit note([&] { came_back = true; });
    await(plain.promise());
  });
  if_crashed(only_asks);
  if_thrown(only_asks);
  cancel(waiter);
  expect(!came_back,
         {"a cancellation ends a wait that cannot be ended", "The task went on.", only_asks});
  plain.resolve(1);
  run_ready();
  pass("a request is kept, and reaches the wait once");
}

constexpr const char* take_it_back =
    "Call on_cancel(nullptr) when the wait is over, in whatever way. Otherwise a later "
    "cancellation calls a callback whose variables have gone.";

void waiting_for_a_socket() {
  auto [near, far] = Socket::pair();
  const auto wait = [number = near.number()] { return wait_for(number, Direction::read, 1h); };
  probe("wait-for", "A task waited to read from a silent socket, and I cancelled it.");
  const Cancellable<> task = start(wait);
  expect_state(task, "pending", "wait_for does not wait", "It must suspend, as in stage 6.");
  cancel(task);
  expect(!task.pending(), {"a cancelled task stays in wait_for", "It was not woken.",
                           "Before you suspend, give on_cancel a callback that wakes the task."});
  expect_state(task, "Cancelled", "wait_for does not throw Cancelled",
               "After the suspend, call throw_if_cancelled. To return would mean a timeout.");
  expect(!loop_has_work(),
         {"a cancelled wait leaves its watcher or its timer behind", "The loop still had one.",
          "Throw only after unwatch and cancel. Both callbacks point into this call."});

  step("A task that had been cancelled already called wait_for.");
  const Cancellable<> late = spawn(Fiber(wait));
  cancel(late);
  expect_state(late, "Cancelled", "a cancelled task begins a wait",
               "Waking a task that has not suspended yet does nothing. Call throw_if_cancelled "
               "before you arrange anything.");
  expect(!loop_has_work(),
         {"a cancelled wait leaves its watcher or its timer behind", "The loop still had one.",
          "Call throw_if_cancelled before you arrange anything."});

  step(
      "A task's socket became ready, and it went on to await a plain Promise. I cancelled it "
      "then.");
  const Deferred<int> next;
  bool ready = false;
  bool came_back = false;
  std::ignore = far.try_write("x");
  const Cancellable<> reader = start([&] {
    ready = wait();
    const os::ScopeExit note([&] { came_back = true; });
    await(next.promise());
  });
  expect(ready, {"wait_for misses a socket that is ready", "It did not return true.",
                 "With no cancellation, it must work as in stage 6."});
  if_crashed(take_it_back);
  if_thrown(take_it_back);
  cancel(reader);
  expect(!came_back,
         {"wait_for's callback outlives the wait", "It ended the next one.", take_it_back});
  next.resolve(1);
  run_ready();
  pass("a cancelled wait for a socket throws, and leaves nothing behind");
}

void awaiting() {
  const char* const waits_on =
      "The callback only asks the work to stop. The task stays in stage 7's await, until the work "
      "has ended and its promise says how.";
  probe("await",
        "A task awaited some work, and I cancelled the task. The work took a while to stop.");
  if_crashed(waits_on);
  if_thrown(waits_on);
  const Work work;
  const Cancellable<> task = start([&] { await(work.promise()); });
  expect(*work.asked == 0, {"await cancels its work unasked", "It did so at once.",
                            "Call work.cancel() only from the callback for on_cancel."});
  cancel(task);
  expect(*work.asked > 0,
         {"a cancellation does not travel on to the work", "It was not asked to stop.",
          "Give the task's on_cancel a callback that calls work.cancel()."});
  expect_state(task, "pending", "the task does not wait for the work that it cancelled", waits_on);
  work.stop();
  expect_state(task, "Cancelled", "Cancelled does not come back to the task",
               "Let the exception of stage 7's await pass.");

  step("The same, but the work gave its result all the same. The task then awaited other work.");
  const Work quick;
  const Work next;
  int result = 0;
  const Cancellable<> lucky = start([&] {
    result = await(quick.promise());
    await(next.promise());
  });
  cancel(lucky);
  quick.finish();
  expect(result == 7,
         {"a result that came is thrown away", "await threw in place of returning it.",
          "What has happened is delivered, so do not call throw_if_cancelled here. The "
          "task's next wait is cancelled."});
  expect(*next.asked > 0,
         {"a cancelled task leaves its work running", "The second work was not asked to stop.",
          "That work has begun already, so do not throw before the wait. on_cancel calls back at "
          "once, and then the task must wait for the work to end."});
  expect_state(lucky, "pending", "the task does not wait for the work that it cancelled", waits_on);
  next.stop();

  for (const bool fails : {false, true}) {
    step(fmt::format(
        "A task awaited work that {}, and went on to a plain Promise. I cancelled it then.",
        fails ? "failed" : "succeeded"));
    if_crashed(take_it_back);
    const Work first;
    const Deferred<int> plain;
    const auto token = first.asked;
    const long owners = token.use_count();
    const Cancellable<> mover = start([&] {
      throws("broken", [&] { await(first.promise()); });
      await(plain.promise());
    });
    if (fails) first.result.reject(std::make_exception_ptr(std::runtime_error("broken")));
    first.finish();
    expect(token.use_count() == owners, {"await's callback outlives the wait",
                                         "The task still held on to the work.", take_it_back});
    cancel(mover);
    plain.resolve(1);
    run_ready();
  }
  pass("a cancellation travels to the work, and its outcome comes back");
}

void timing_out() {
  const char* const waits_on =
      "The timer only notes that it has fired, and calls work.cancel(). Go on waiting for the "
      "work, and decide when that has ended.";
  const char* const whose =
      "Throw TimedOut only if your timer has fired and the work then ends with Cancelled. Pass "
      "every other outcome on as it is.";
  probe("timeout", "I gave some work a second, and let that pass. The work took a while to stop.");
  if_dangling(
      "The timer's callback runs later. It may point into this coroutine, but at no temporary.");
  const Work slow;
  const Cancellable<int> limited = call_coroutine([&] { return timeout(slow.promise(), 1s); });
  let_pass(990ms);
  expect(*slow.asked == 0,
         {"the work is cancelled before its limit", "It was asked to stop too soon.",
          "Cancel it from a timer that is set for `limit`."});
  let_pass(20ms);
  expect(*slow.asked > 0, {"a timeout does not cancel its work", "It was not asked to stop.",
                           "Before you co_await, set a timer that calls work.cancel()."});
  expect_state(limited, "pending", "a timeout does not wait for the work that it cancelled",
               waits_on);
  slow.stop();
  expect_state(
      limited, "TimedOut", "a timeout does not end with TimedOut",
      "Catch the Cancelled that co_await throws, and throw TimedOut if the timer has fired.");

  for (const std::string ending : {"resolved", "broken", "Cancelled"}) {
    for (const bool late : {false, true}) {
      if (late && ending == "Cancelled") continue;
      step(fmt::format("The work's promise was {} {} the limit.",
                       ending == "broken" ? "rejected with an error" : ending,
                       late ? "just after" : "before"));
      const Work work;
      const Cancellable<int> result = timeout(work.promise(), 1s);
      let_pass(late ? 1010ms : 10ms);
      if (ending == "Cancelled") work.stop();
      if (ending == "broken")
        work.result.reject(std::make_exception_ptr(std::runtime_error("broken")));
      work.finish();
      expect_state(result, ending, "a timeout changes an outcome that it did not cause", whose);
      expect(ending != "resolved" || result.result() == 7,
             {"a timeout loses the work's value", "It gave another.",
              "co_return what co_await gives."});
      expect(!loop_has_work(),
             {"a timeout leaves its timer behind", "The loop still had it.",
              "It points into a coroutine that has ended. Cancel it however the work ends, with an "
              "os::ScopeExit."});
    }
  }
  pass("a timeout cancels its work, waits for it, and says why");
}

/// Two children that each wait for work.
struct Children {
  void spawn_in(TaskGroup& group) const {
    for (const Work& work : works) group.spawn(Fiber([work] { await(work.promise()); }));
  }
  bool all_asked() const { return *works[0].asked > 0 && *works[1].asked > 0; }

  std::array<Work, 2> works;
};

void leaving_a_group() {
  const char* const how = "The destructor must call cancel, and then wait_for_children.";
  for (const bool by_cancellation : {false, true}) {
    probe("group",
          by_cancellation
              ? "A task had a group with two children, and Cancelled took it out of that scope."
              : "A task gave a group two children, and left the group's scope.");
    if_crashed(how);
    if_thrown(
        "A destructor must not throw, and join does in a cancelled task. Use wait_for_children.");
    const Children children;
    const Work own;
    const Cancellable<> parent = start([&] {
      TaskGroup group;
      children.spawn_in(group);
      await(own.promise());
    });
    if (by_cancellation) parent.cancel();
    by_cancellation ? own.stop() : own.finish();
    expect(children.all_asked(),
           {parent.pending() ? "a group's destructor does not cancel its children"
                             : "a child outlives its group",
            "They were not asked to stop.", how});
    for (const Work& work : children.works) {
      expect(parent.pending(), {"a child outlives its group",
                                "The parent went on, while a child was still stopping.", how});
      work.stop();
    }
    expect(!parent.pending(),
           {"a group's destructor never returns", "Both children had ended.", how});
  }
  step("A task left the scope of a group that had no child.");
  expect(!start([] { const TaskGroup group; }).pending(),
         {"an empty group waits for ever", "The task never went on.", how});
  pass("no child outlives its group");
}

void joining() {
  const char* const how =
      "Give on_cancel a callback that cancels the children, call wait_for_children, take the "
      "callback back, and only then call throw_if_cancelled.";
  bool left_join = false;
  const auto join = [&](TaskGroup& group) {
    const os::ScopeExit note([&] { left_join = true; });
    group.join();
  };
  probe("join",
        "A task joined two children, which ended one after the other. It then waited again.");
  const Children children;
  const Deferred<int> plain;
  const Children later;
  const Cancellable<> parent = start([&] {
    TaskGroup group;
    children.spawn_in(group);
    join(group);
    later.spawn_in(group);
    await(plain.promise());
  });
  for (const Work& work : children.works) {
    expect(!left_join, {"join does not wait for every child", "It came back too soon.", how});
    expect(*work.asked == 0,
           {"join cancels the children unasked", "Nobody had cancelled the task.", how});
    work.finish();
  }
  expect(left_join && parent.pending(), {"join does not return", "Both children had ended.", how});
  cancel(parent);
  expect(*later.works[0].asked == 0, {"join's callback outlives the wait",
                                      "A later cancellation still called it.", take_it_back});
  plain.resolve(1);
  for (const Work& work : later.works) work.stop();

  for (const bool beforehand : {false, true}) {
    step(beforehand
             ? "A task that had been cancelled already joined two children."
             : "A task was joining two children, and I cancelled it. They took a while to stop.");
    if_crashed(how);
    if_thrown(how);
    left_join = false;
    const Children busy;
    const Cancellable<> task = spawn(Fiber([&] {
      TaskGroup group;
      busy.spawn_in(group);
      join(group);
    }));
    if (!beforehand) run_ready();
    cancel(task);
    expect(busy.all_asked(), {"a cancellation does not travel on to the children",
                              "They were not asked to stop.", how});
    for (const Work& work : busy.works) {
      expect(!left_join, {"join does not wait for the children that it cancelled",
                          "It ended while one was still stopping.", how});
      work.stop();
    }
    expect_state(task, "Cancelled", "a cancelled join does not throw Cancelled",
                 "Call throw_if_cancelled last, or the caller would think that all had gone well.");
  }
  pass("join waits for the children, and passes a cancellation on");
}

void computing() {
  const char* const how =
      "Make a std::stop_source for each job. The job gets its token, and calls "
      "reply_unless(request, [&] { return token.stop_requested(); }). The callback calls "
      "request_stop on a copy of the source.";
  const auto finish = [](const auto& job) {
    while (job.pending()) {
      wait_until_others_sleep();
      run_ready();
    }
  };
  static ThreadPool pool(1);  // The loop goes on watching its mailbox.
  probe("job", "I asked compute for fibonacci(60), and cancelled that while the worker ran.");
  if_dangling(
      "The job and the callback both run after compute has returned. Capture the request, the "
      "token and the source by value; a lambda that changes its copy must be `mutable`.");
  if_missing("reply_unless gives nothing when it has stopped. Then throw Cancelled.");
  if_stuck(
      {"compute keeps the loop's thread", "It did not return.", "Leave the work to pool.submit."});
  const Cancellable<std::string> endless = compute({.n = 60}, pool);
  const std::clock_t start = std::clock();
  const auto has_computed = [start](int ms) {
    return std::clock() - start > ms * CLOCKS_PER_SEC / 1000;
  };
  for (int look = 0; look < 100 && !has_computed(15); ++look) ::poll(nullptr, 0, 5);
  run_ready();
  expect_state(endless, "pending", "a job ends though nobody has cancelled it", how);
  endless.cancel();
  const Promise<int> behind = pool.submit([] { return 0; });
  while (behind.pending()) {
    expect(!has_computed(400), {"a cancelled job computes on", "The worker stayed busy.", how});
    ::poll(nullptr, 0, 2);
    run_ready();
  }
  expect_state(
      endless, "Cancelled", "a job that has stopped does not end with Cancelled",
      "If reply_unless gives nothing, the job must throw Cancelled. The pool passes that on.");

  step("I asked for fibonacci(26) twice, and cancelled only the first.");
  const Cancellable<std::string> first = compute({.n = 26}, pool);
  const Cancellable<std::string> second = compute({.n = 26}, pool);
  first.cancel();
  finish(second);
  expect_state(second, "resolved", "one cancellation stops other jobs too", how);
  expect(second.result() == "121393\n",
         {"a job gives the wrong reply", fmt::format("It gave {:?}.", second.result()),
          "Return the line that reply_unless gives."});

  step("I cancelled a job that was queued behind another.");
  std::promise<void> gate;
  pool.submit([opened = gate.get_future().share()] { return opened.wait(), 0; });
  const Cancellable<std::string> queued = compute({.n = 60}, pool);
  cancel(queued);
  expect_state(queued, "pending", "a job's promise settles before the job has ended",
               "The callback only requests the stop. Return the promise of pool.submit itself.");
  gate.set_value();
  finish(queued);
  pass("a job looks at its token, and ends with Cancelled");
}

}  // namespace
}  // namespace probes

void run_probes() {
  tutor::use_fake_clock();
  probes::cancelling();
  probes::waiting_for_a_socket();
  probes::awaiting();
  probes::timing_out();
  probes::leaving_a_group();
  probes::joining();
  probes::computing();
}
