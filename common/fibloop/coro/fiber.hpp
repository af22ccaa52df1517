// Fiber: a function with a call stack of its own, which can therefore pause at any call depth.
// It follows PHP's Fiber class.
#pragma once

#include <cstdio>
#include <cstdlib>
#include <exception>
#include <memory>
#include <optional>
#include <stdexcept>
#include <utility>
#include <variant>

#include <fibloop/coro/context.hpp>
#include <fibloop/trace/calls.hpp>
#include <fibloop/util/function.hpp>

namespace fibloop {

namespace detail {

/// The part of a fiber that does not depend on the types of its values.
struct FiberBase {
  /// The innermost running fiber of this thread.
  static inline constinit thread_local FiberBase* current = nullptr;
  /// Fibers are numbered as they are made, which is how the stages number their tasks too.
  static inline constinit thread_local std::uint64_t last_number = 0;
  virtual ~FiberBase() = default;
};

}  // namespace detail

/// Thrown from `suspend` when a suspended fiber is destroyed, so that its destructors run. It is no
/// std::exception, and a `catch (...)` should rethrow it.
struct FiberDestroyed {};

/// A fiber hands an `Out` to its resumer each time it suspends, and gets an `In` back.
/// An exception that leaves its function is thrown from the `start` or `resume` that ran it.
/// Misuse, such as resuming a finished fiber, throws std::logic_error.
template <typename Out = std::monostate, typename In = std::monostate>
class Fiber {
 public:
  explicit Fiber(Function<void()> function, std::size_t stack_size = Stack::default_size,
                 SourceLine start = SourceLine::here())
      : state_(std::make_unique<State>(std::move(function), stack_size, start)) {}

  /// Runs the function until it suspends (giving a value) or ends (giving nothing).
  std::optional<Out> start() {
    if (is_started()) throw std::logic_error("cannot start a fiber twice");
    return run();
  }

  /// Like `start`, from where it paused: its `suspend` returns `value`.
  std::optional<Out> resume(In value = {}) {
    suspended().in = std::move(value);
    return run();
  }

  /// Like `resume`, but its `suspend` throws.
  std::optional<Out> throw_in(std::exception_ptr exception) {
    suspended().exception = std::move(exception);
    return run();
  }

  /// Pauses the fiber that calls it, from any depth.
  static In suspend(Out value = {}) {
    auto* const self = dynamic_cast<State*>(detail::FiberBase::current);
    if (self == nullptr) throw std::logic_error("suspend was called outside a fiber of its type");
    self->out = std::move(value);
    trace::pauses();
    if (!self->destroyed) self->context.leave();
    if (self->destroyed) throw FiberDestroyed{};
    self->rethrow_exception();
    return *std::exchange(self->in, std::nullopt);
  }

  bool is_started() const { return state_->context.started(); }
  bool is_running() const { return state_->running; }
  bool is_suspended() const { return is_started() && !is_running() && !is_terminated(); }
  bool is_terminated() const { return state_->context.finished(); }

 private:
  // On the heap, so that the Fiber can move while its stack still points here.
  struct State final : detail::FiberBase {
    State(Function<void()> body, std::size_t stack_size, SourceLine start)
        : function(std::move(body)),
          label{.id = ++last_number, .start = start},
          context(call_function, this, stack_size, label) {}

    ~State() override {
      if (running) {
        std::fputs("fibloop: cannot destroy a fiber that is running\n", stderr);
        std::abort();  // Its stack is in use, and a destructor cannot throw.
      }
      destroyed = true;
      if (context.started() && !context.finished()) enter();
    }

    void enter() {
      struct Restore {
        State& state;
        FiberBase* outer;
        ~Restore() {
          current = outer;
          state.running = false;
        }
      } const restore{*this, std::exchange(current, this)};
      running = true;
      context.enter();
    }

    void rethrow_exception() {
      if (exception) std::rethrow_exception(std::exchange(exception, nullptr));
    }

    static void call_function(void* argument) noexcept {
      State& self = *static_cast<State*>(argument);
      try {
        std::exchange(self.function, nullptr)();
      } catch (...) {
        self.exception = std::current_exception();  // It cannot unwind across two stacks.
      }
      self.out.reset();
    }

    Function<void()> function;
    TaskLabel label;
    Context context;
    std::optional<Out> out;
    std::optional<In> in;
    std::exception_ptr exception;  // On its way in at a suspend, or out at the end.
    bool running = false;
    bool destroyed = false;
  };

  State& suspended() {
    if (!is_suspended()) throw std::logic_error("cannot resume a fiber that is not suspended");
    return *state_;
  }

  std::optional<Out> run() {
    State& state = *state_;
    state.enter();
    state.rethrow_exception();
    return std::exchange(state.out, std::nullopt);
  }

  std::unique_ptr<State> state_;
};

}  // namespace fibloop
