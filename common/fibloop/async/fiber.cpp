#include <fibloop/async/fiber.hpp>

#include <system_error>

#include <fibloop/coro/fiber.hpp>

namespace fibloop::detail {

void FiberTask::enter() {
  take_turn([this]() __attribute__((always_inline)) {
    try {
      context_.enter();
      if (!context_.finished()) return;
    } catch (const std::system_error&) {  // There was no memory for its stack.
      core().reject(std::current_exception());
    }
    finish();
  });
}

void FiberTask::run_turn() {
  const Ref<Core> self(&core(), /*add_ref=*/false);
  enter();
}

void FiberTask::unwind() {
  evicted_ = true;
  if (context_.started()) {
    enter();
  } else {
    finish();
  }
}

void FiberTask::refuse_wait() {
  // A destructor that waits is ready for an ordinary error. Other code must not catch and carry on.
  if (std::uncaught_exceptions() > 0) throw Cancelled();
  throw FiberDestroyed{};
}

void FiberTask::require_outside() {
  if (running != nullptr) throw std::logic_error("a coroutine must use co_await, not await()");
  if (Loop::current().closing()) throw Cancelled();
  if (Loop::current().running()) {
    throw std::logic_error(
        "cannot wait inside a plain callback, as it would block the loop: use then() or spawn()");
  }
}

void drive_loop(Core& source) {
  Loop& loop = Loop::current();
  // Counting as a waiter keeps another waiter's cancellation from taking the work away from us.
  const Ref<Core> caller = make_ref<Core>();
  caller->wait_for(&source);
  const os::ScopeExit leave([&] {
    if (caller->is_linked()) caller->give_up();
  });

  while (source.pending()) {
    loop.run_until([&] { return !source.pending(); });
    if (source.pending() && !loop.has_work()) {
      throw Deadlock("deadlock: nothing is left that could settle the awaited promise; waiting: " +
                     Task::list_all());
    }
  }
}

}  // namespace fibloop::detail
