#include <fibloop/async/detail/fiber_task.hpp>

#include <system_error>

#include <fibloop/async/task_dump.hpp>

namespace fibloop::detail {

void FiberTask::enter() {
  take_turn([this]() __attribute__((always_inline)) {
    try {
      context_.enter();
      if (!context_.finished()) return;
    } catch (const std::system_error&) {  // There was no memory for its stack.
      state().reject(std::current_exception());
    }
    finish();
  });
}

void FiberTask::run_turn() {
  const Ref<StateBase> self(&state(), /*add_ref=*/false);
  enter();
}

void FiberTask::wait_outside(StateBase& source) {
  drive_loop(source);
  source.mark_observed();
  if (source.rejected()) std::rethrow_exception(source.error());
}

void FiberTask::pause_for(StateBase& source, SourceLine place) {
  if (dropped_) refuse_wait();
  begin_wait(source, place);
  pause();
  state().take_source();
}

bool FiberTask::unwind_stack() {
  dropped_ = true;
  if (!context_.started()) {
    finish();
    return true;
  }
  enter();
  if (context_.finished()) return true;

  // It has been given up. Objects on its stack are alive, so the stack must never be used again.
  report_unobserved(std::make_exception_ptr(std::logic_error(
      fmt::format("{}, did not end when it was unwound, so its destructors never run", label()))));
  intrusive_ptr_add_ref(&state());
  sanitizers::keep_frames(context_.stack().bottom(), context_.stack().size());
  finish();
  return false;
}

// A fiber that catches Cancelled and waits again, for ever, must not hang the end of the program.
void FiberTask::refuse_wait() {
  constexpr int most_refused_waits = 1000;
  if (++refused_waits_ > most_refused_waits) context_.leave();  // For good.
  throw Cancelled();
}

void FiberTask::require_outside() {
  if (current() != nullptr && current()->kind() == Kind::call) {
    throw std::logic_error(
        "this task returns a Promise, so it is no fiber and cannot await(): end it with "
        "`return await(promise)` to make it one, or use co_await");
  }
  if (current() != nullptr) throw std::logic_error("a coroutine must use co_await, not await()");
  if (Loop::current().closing()) throw Cancelled();
  if (Loop::current().running()) {
    throw std::logic_error(
        "cannot wait inside a plain callback, as it would block the loop: use then() or spawn()");
  }
}

void drive_loop(StateBase& source) {
  // Counting as a waiter keeps another waiter's cancellation from taking the work away from us.
  const Ref<StateBase> caller = new StateBase;
  caller->wait_for(&source);
  source.begin();
  const os::ScopeExit stop_waiting([&] { caller->drop(); });

  while (source.pending()) {
    Scheduler::run_until([&] { return !source.pending(); });
    if (source.pending() && !Loop::current().has_work()) {
      throw Deadlock(
          fmt::format("deadlock: nothing is left that could settle {} (to wait for another thread, "
                      "hold Loop::keep_alive)\n{}",
                      source.describe(), dump_tasks()));
    }
  }
}

}  // namespace fibloop::detail
