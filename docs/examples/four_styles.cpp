// One job, written four ways: look up a user's manager, and then that person's manager.

#include <fmt/format.h>

#include <fibloop/async.hpp>

using namespace fibloop;
using namespace std::chrono_literals;

/// A slow look-up that calls back.
void find_manager(int user, Function<void(int)> done) {
  Loop::current()
      .after(10ms, [user, done = std::move(done)]() mutable { done(user / 2); })
      .detach();
}

/// The same as a promise, which serves the other three styles.
Promise<int> manager_of(int user) {
  Deferred<int> result;
  Promise<int> promise = result.promise();
  find_manager(user, [result = std::move(result)](int id) mutable { result.resolve(id); });
  return promise;
}

void with_callbacks(int user) {
  find_manager(user, [](int manager) {
    find_manager(manager, [](int director) { fmt::print("callbacks: {}\n", director); });
  });
}

Promise<> with_promises(int user) {
  return manager_of(user)
      .then([](int manager) { return manager_of(manager); })
      .then([](int director) { fmt::print("promises: {}\n", director); });
}

Promise<> with_a_coroutine(int user) {
  const int manager = co_await manager_of(user);
  const int director = co_await manager_of(manager);
  fmt::print("coroutine: {}\n", director);
}

void with_a_fiber(int user) {
  const int manager = await(manager_of(user));
  const int director = await(manager_of(manager));
  fmt::print("fiber: {}\n", director);
}

int main() {
  run([] {
    with_callbacks(100);  // There is no way to wait for this one.
    const Promise<> promises = with_promises(100);
    const Promise<> coroutine = with_a_coroutine(100);
    const Promise<> fiber = spawn([] { with_a_fiber(100); });
    await(all(promises, coroutine, fiber));
  });
}
