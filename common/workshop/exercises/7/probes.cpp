// Exercise 7's parts, one by one.

#include "main.cpp"
#include "tutor/loop_probes.hpp"

namespace probes {
namespace {

using namespace tutor;

std::exception_ptr error(const char* what) {
  return std::make_exception_ptr(std::runtime_error(what));
}

template <typename T>
bool is_rejected(const Promise<T>& promise, std::string_view what) {
  return throws(what, [&] { std::ignore = promise.result(); });
}

template <typename T>
bool has_value(const Promise<T>& promise, const T& value) {
  try {
    return !promise.pending() && promise.result() == value;
  } catch (const std::exception&) {
    return false;
  }
}

void run_loop() {
  expect(run_until_idle(Loop::current(), 50),
         {"the loop spins while a promise is pending", "It was never left with nothing to do.",
          "Do not keep looking at a pending promise. Leave one callback with it, and let settle "
          "call that."});
}

void settling() {
  probe("settle", "I resolved one promise with a string, and rejected another.");
  const Deferred<std::string> good;
  const Deferred<std::string> bad;
  good.resolve("first");
  bad.reject(error("broken"));
  expect(has_value<std::string>(good.promise(), "first"),
         {"a resolved promise does not have its value", "It is pending, or has another result.",
          "Store the value in state_->value, if the promise is still pending."});
  expect(is_rejected(bad.promise(), "broken"),
         {"a rejected promise does not have its error", "result() did not throw it.",
          "Store the error in state_->error."});

  step("I resolved and rejected both of them once more.");
  const char* const first_wins =
      "The first outcome counts. Return at once unless the promise is pending(), "
      "which it is only with neither a value nor an error.";
  if_thrown(first_wins);
  for (const auto& deferred : {bad, good}) {
    deferred.resolve("second");
    deferred.reject(error("late"));
  }
  expect(has_value<std::string>(good.promise(), "first") && is_rejected(bad.promise(), "broken"),
         {"a promise is settled twice", "Its result changed.", first_wins});
  pass("the first outcome is kept");
}

void calling_back() {
  const char* const from_the_loop =
      "The caller may be in the middle of something. Hand the callback to Loop::current().defer.";
  for (const bool rejects : {false, true}) {
    probe("on-settled",
          fmt::format("I gave a pending promise the callbacks a, b and c, and later {} it.",
                      rejects ? "rejected" : "resolved"));
    const Deferred<int> deferred;
    std::string calls;
    for (const char name : {'a', 'b', 'c'}) {
      deferred.promise().on_settled([&calls, name] { calls += name; });
    }
    run_loop();
    expect(calls.empty(),
           {"a callback does not wait for its promise", "It ran while the promise was pending.",
            "While it is pending, keep the callback in state_->waiters."});
    rejects ? deferred.reject(error("broken")) : deferred.resolve(1);
    expect(calls.empty(),
           {"settle calls the waiters itself", "They ran inside that call.", from_the_loop});
    deferred.resolve(2);
    run_loop();
    expect(calls == "abc",
           {calls.size() > 3 ? "a waiter is called twice" : "a waiter is not called in its turn",
            fmt::format("The calls were {:?}.", calls),
            "on_settled must add each callback to state_->waiters. settle must defer every one of "
            "them, once and in order, for an error as for a value."});

    step("I gave a callback to a promise that was settled already.");
    deferred.promise().on_settled([&calls] { calls += 'd'; });
    expect(calls == "abc",
           {"on_settled calls back at once", "The callback ran inside that call.", from_the_loop});
    run_loop();
    expect(calls == "abcd",
           {"a callback on a settled promise is lost", "It never ran.",
            "Nobody will go through the waiters again. Unless the promise is pending(), "
            "defer the callback at once."});
  }

  step("I gave a pending promise a callback that owns an object, and resolved the promise.");
  const Deferred<int> deferred;
  const auto object = std::make_shared<int>();
  deferred.promise().on_settled([object] {});
  deferred.resolve(1);
  run_loop();
  expect(object.use_count() == 1,
         {"a waiter is kept after it has been called", "The object was never released.",
          "settle must leave state_->waiters empty. A waiter of `then` holds its own promise, so "
          "otherwise each would keep the other alive for ever."});
  pass("callbacks run once, in order, from the loop");
}

/// The promise in the middle and both handlers are gone by the time that they are needed.
Promise<std::string> chain(const Deferred<int>& source, int& calls) {
  return source.promise()
      .then([&calls, factor = std::vector{2}](int value) {
        ++calls;
        if (value < 0) throw std::runtime_error("negative");
        return value * factor[0];
      })
      .then([](int value) { return std::to_string(value); });
}

void chaining() {
  probe("then", "I chained two handlers to a pending promise, and later resolved that with 21.");
  if_thrown(
      "There is no result yet when `then` is called. Do the work in a callback for on_settled.");
  if_dangling(
      "The callback runs after `then` has returned, when this Promise object, `handler` and `next` "
      "may all be gone. Capture copies: [*this, handler, next]. A plain `this` copies only the "
      "pointer.");
  int calls = 0;
  const Deferred<int> source;
  const Promise<std::string> text = chain(source, calls);
  run_loop();
  expect(calls == 0 && text.pending(), {"then does not wait", "It went on with no value yet.",
                                        "Do the work in a callback for on_settled."});
  source.resolve(21);
  run_loop();
  expect(calls == 1,
         {calls == 0 ? "then's handler is never called" : "then's handler is called twice",
          fmt::format("It ran {} times.", calls),
          "In a callback for on_settled, call it once with result()."});
  expect(
      has_value<std::string>(text, "42"),
      {"the handler's result does not reach the next promise",
       "The last promise does not have \"42\".", "Resolve `next` with what the handler returns."});

  const char* const pass_it_on =
      "result() throws the promise's error, and the handler may throw too. Inside the "
      "callback, catch both with catch (...), and reject `next` with std::current_exception().";
  step("I did the same, but rejected the first promise.");
  if_thrown(pass_it_on);
  const Deferred<int> broken;
  const Promise<std::string> skipped = chain(broken, calls);
  broken.reject(error("broken"));
  run_loop();
  expect(calls == 1 && is_rejected(skipped, "broken"),
         {"an error is not passed down the chain", "The last promise does not have that error.",
          pass_it_on});

  step("I did the same, with a handler that throws, and with one that throws an int.");
  if_thrown(pass_it_on);
  const Deferred<int> negative;
  const Promise<std::string> thrown = chain(negative, calls);
  const auto odd =
      negative.promise().then([](int value) -> int { throw value; });  // NOLINT(misc-throw-*)
  negative.resolve(-1);
  run_loop();
  expect(is_rejected(thrown, "negative") && !odd.pending(),
         {"a handler's exception does not reject the next promise", "That does not have the error.",
          pass_it_on});

  step("I chained the handlers to a promise that was resolved already.");
  calls = 0;
  const Promise<std::string> late = chain(source, calls);
  expect(calls == 0,
         {"then calls its handler at once", "It ran inside `then`.",
          "Always go through on_settled, so that the order does not depend on timing."});
  run_loop();
  expect(has_value<std::string>(late, "42"),
         {"then misses a promise that is settled already", "The handlers gave no result.",
          "Always go through on_settled, which deals with both cases."});
  pass("values go through the handlers, and errors go round them");
}

void awaiting() {
  probe("await",
        "Two tasks awaited a promise each. I resolved the first, and then rejected the second.");
  const char* const how =
      "Take Task::current(), give the promise a callback that wakes that task, and then call "
      "Fiber::suspend(). Inside the callback, Task::current() is some other task.";
  if_stuck({"await keeps the thread", "It never let the loop run.", how});
  if_dangling(
      "A waiting task is owned only by the callback that can wake it. So that must capture the "
      "shared_ptr from Task::current(), and not a raw pointer.");
  const Deferred<int> first;
  const Deferred<int> second;
  std::vector<std::string> results;
  for (const auto& deferred : {first, second}) {
    spawn(Fiber([&results, deferred] {
      try {
        results.push_back(std::to_string(await(deferred.promise())));
      } catch (const std::exception& failure) {
        results.emplace_back(failure.what());
      }
    }));
  }
  run_loop();
  expect(results.empty(),
         {"await does not wait", "It came back while the promise was pending.", how});
  first.resolve(7);
  run_loop();
  expect(!results.empty(),
         {"the waiting task is never woken", "Its promise was resolved, and it slept on.", how});
  expect(
      results == std::vector<std::string>{"7"},
      {"await gives the wrong result", fmt::format("The tasks got {}, and not [\"7\"].", results),
       fmt::format("{} Call result() only after that.", how)});
  second.reject(error("broken"));
  run_loop();
  expect(results.back() == "broken",
         {"await does not throw the promise's error", fmt::format("The tasks got {}.", results),
          "Wake the task for either outcome, which on_settled does and `then` does not. Then "
          "result() throws."});

  step("A task awaited a promise that was resolved already, and then a pending one.");
  const Deferred<int> third;
  int stage = 0;
  spawn(Fiber([&] {
    stage = await(first.promise());
    stage = await(third.promise());
  }));
  if_thrown(
      "A callback that wakes the task must be matched by a suspend, or it ends a later wait "
      "early.");
  run_loop();
  expect(stage == 7, {"await hangs on a promise that is settled already", "The task never went on.",
                      "on_settled calls back in that case too. Use it whenever you suspend."});
  third.resolve(8);
  run_loop();
  pass("a task sleeps until its promise is settled");
}

Promise<int> add(Promise<int> left, Promise<int> right) {
  const int first = co_await left;
  const int second = co_await right;
  co_return first + second;
}

void co_awaiting() {
  probe("co-await", "A coroutine did co_await on a resolved promise, and then on a pending one.");
  if_crashed(
      "A coroutine need not run inside a task, so it cannot use await, Task::current or "
      "Fiber::suspend. Resume `paused` from a callback, which must hold a copy of it.");
  const Deferred<int> left;
  const Deferred<int> right;
  left.resolve(1);
  const Promise<int> sum = add(left.promise(), right.promise());
  run_loop();
  expect(sum.pending(),
         {"co_await does not wait", "The coroutine went on while its promise was pending.",
          "await_ready must be false while the promise is pending(). await_suspend must not "
          "resume the coroutine itself, but leave that to on_settled."});
  right.resolve(2);
  run_loop();
  expect(!sum.pending(),
         {"the coroutine is never resumed", "Its promise was resolved, and it slept on.",
          "In await_suspend, give on_settled a callback that resumes `paused`."});
  expect(has_value(sum, 3),
         {"co_await gives the wrong value", "1 and 2 did not add up to 3.",
          "What await_resume returns is the value of the co_await: promise.result()."});

  step("The same, but I rejected the pending promise.");
  const Deferred<int> broken;
  const Promise<int> failed = add(left.promise(), broken.promise());
  broken.reject(error("broken"));
  run_loop();
  expect(is_rejected(failed, "broken"),
         {"co_await does not throw the promise's error", "The coroutine did not end with it.",
          "Resume it for either outcome, which on_settled does and `then` does not. Then "
          "await_resume's result() throws."});
  pass("a coroutine sleeps until its promise is settled");
}

void gathering() {
  const char* const how =
      "Go through the promises in order, co_await each, and co_return the values.";
  probe("all", "I called all() on three pending promises, and resolved them last to first.");
  if_dangling(
      "A coroutine goes on after its caller's statement has ended, and with that the caller's "
      "vector. So it must take `promises` by value, and not by reference.");
  if_thrown(how);
  const std::vector<Deferred<int>> parts(3);
  const auto whole = call_coroutine(
      [&] { return all<int>({parts[0].promise(), parts[1].promise(), parts[2].promise()}); });
  for (const int index : {2, 1, 0}) {
    run_loop();
    expect(whole.pending(),
           {"all does not wait for every promise", "It was settled too soon.", how});
    parts[index].resolve(10 + index);
  }
  run_loop();
  expect(!whole.pending(), {"all is never settled", "It stayed pending.", how});
  expect(whole.result() == std::vector{10, 11, 12},
         {"all does not give each value in its place",
          fmt::format("I expected [10, 11, 12] and got {}.", whole.result()), how});

  step("I called all() on no promises, and on two of which one is rejected later.");
  if_thrown(how);
  const Deferred<int> broken;
  const auto none = all<int>({});
  const auto failed = all<int>({parts[0].promise(), broken.promise()});
  broken.reject(error("broken"));
  run_loop();
  expect(has_value(none, {}),
         {"all of nothing is not resolved", "It should give an empty vector.", how});
  expect(is_rejected(failed, "broken"),
         {"all loses an error", "It was not rejected with it.",
          "Let the exception from co_await leave the coroutine, which rejects its promise."});
  pass("the values come together, in order");
}

}  // namespace
}  // namespace probes

void run_probes() {
  tutor::use_fake_clock();
  probes::settling();
  probes::calling_back();
  probes::chaining();
  probes::awaiting();
  probes::co_awaiting();
  probes::gathering();
}
