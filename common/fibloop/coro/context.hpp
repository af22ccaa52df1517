// A second call stack for this thread, and the switch to it and back. Fiber adds values, exceptions
// and checks on top.
#pragma once

#include <optional>
#include <utility>

#include <boost/context/detail/fcontext.hpp>

#include <fibloop/coro/label.hpp>
#include <fibloop/coro/sanitizers.hpp>
#include <fibloop/coro/stack.hpp>

namespace fibloop {

/// Uses Boost.Context's two primitives, make_fcontext and jump_fcontext, as PHP's own fibers do.
/// The class built on them, boost::context::fiber, switches stacks where sanitizers cannot follow.
class Context {
 public:
  using Body = void (*)(void* argument) noexcept;

  /// Takes no stack until it is first entered, and gives it back when `body` returns.
  /// Its owner must let a started body return: nothing here unwinds the stack.
  /// `label`, which must outlive it, is for the message about an overflow.
  Context(Body body, void* argument, std::size_t stack_size, const TaskLabel& label)
      : body_(body), argument_(argument), stack_size_(stack_size), label_(label) {}
  Context(const Context&) = delete;
  Context& operator=(const Context&) = delete;

  // These two are inlined on purpose. After a switch the processor mispredicts every return, so
  // each function that lies between the switch and its caller's loop costs as much as the switch.

  /// From outside: runs the body until it calls `leave` or returns. Always from the same thread.
  [[gnu::always_inline]] void enter() {
    if (!stack_) prepare();
    swap_exceptions();
    const Context* const outer = std::exchange(innermost, this);
    jump(outside_, inside_);
    innermost = outer;
    swap_exceptions();
    if (!finished_) return;
    sanitizers::forget_fiber(inside_);
    stack_.reset();
  }

  /// From inside: goes back to the caller of `enter`, and returns at the next `enter`.
  [[gnu::always_inline]] void leave() { jump(inside_, outside_); }

  bool started() const { return finished_ || stack_.has_value(); }
  bool finished() const { return finished_; }

  /// The one whose stack this thread is on, or null.
  static const Context* running() { return innermost; }
  const TaskLabel& label() const { return label_; }
  /// Only while it is started and not finished.
  const Stack& stack() const { return *stack_; }

 private:
  /// The C++ runtime's per-thread record of exceptions in flight (__cxa_eh_globals in the ABI).
  struct ExceptionState {
    void* caught = nullptr;
    unsigned int uncaught = 0;
    bool any() const { return caught != nullptr || uncaught != 0; }
  };

  static void run_body(boost::context::detail::transfer_t transfer) noexcept;
  void prepare();

  // Without this, two fibers that pause inside `catch` blocks would free each other's exceptions.
  void swap_exceptions() {
    if (thread_exceptions_->any() || exceptions_.any()) std::swap(*thread_exceptions_, exceptions_);
  }

  [[gnu::always_inline]] void jump(sanitizers::Side& from, sanitizers::Side& to) {
    sanitizers::before_switch(from, to, finished_);
    other_side_ = boost::context::detail::jump_fcontext(other_side_, this).fctx;
    sanitizers::after_switch(to, from);
  }

  static inline constinit thread_local const Context* innermost = nullptr;

  Body body_;
  void* argument_;
  std::size_t stack_size_;
  const TaskLabel& label_;
  std::optional<Stack> stack_;
  boost::context::detail::fcontext_t other_side_ = nullptr;  // Where the side not running paused.
  ExceptionState exceptions_;                                // Likewise of the side not running.
  ExceptionState* thread_exceptions_ = nullptr;
  sanitizers::Side inside_;
  sanitizers::Side outside_;
  bool finished_ = false;
};

}  // namespace fibloop
