// How a program starts, and how it ends with nothing left running and nothing lost.
#pragma once

#include <fibloop/async/spawn.hpp>

namespace fibloop {
namespace detail {

/// All of `run` that does not depend on the main task's type.
class Program {
 public:
  Program();
  Program(const Program&) = delete;
  Program& operator=(const Program&) = delete;
  ~Program();

  /// Returns when `main_task` has been fulfilled and everything else has ended. Otherwise throws.
  void run(StateBase& main_task, Delay grace);

 private:
  std::unique_ptr<Loop> own_loop_;
  std::exception_ptr unobserved_;
};

template <typename Body>
auto* start_main_task(Body body, SourceLine start) {
  constexpr std::size_t stack_size = std::size_t{8} << 20;  // As much as the real `main` has.
  auto* const task = start_task(std::move(body), "main", stack_size, start);
  task->make_main();
  return task;
}

}  // namespace detail

/// Runs `main_task`, a fiber or a coroutine as for `spawn`, and returns what it returns. When it
/// ends, every other task is cancelled and has `grace` to clean up. Then file writes are finished,
/// queued output is sent, and the loop is left empty.
///
/// Throws the main task's error, or else the first error that nobody saw.
/// It uses this thread's loop if there is one, so make a Loop first to choose its options.
template <std::invocable Body>
detail::TaskResult<Body> run(Body main_task, Delay grace = std::chrono::seconds(5),
                             SourceLine start = SourceLine::here()) {
  detail::Program program;
  const detail::Ref<detail::State<detail::TaskResult<Body>>> task(
      detail::start_main_task(std::move(main_task), start));
  program.run(*task, grace);
  return task->outcome().take();
}

/// Runs a coroutine that has been called already: `run(serve(port))`.
template <typename T>
T run(Promise<T> main_task, Delay grace = std::chrono::seconds(5),
      SourceLine start = SourceLine::here()) {
  return run([main_task = std::move(main_task)]() mutable { return std::move(main_task); }, grace,
             start);
}

}  // namespace fibloop
