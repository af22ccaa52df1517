// Generator: a function that can pause at `co_yield` and be stepped from outside. PHP and Python
// have it built in; C++20 supplies only the coroutine machinery from which to make one.
#pragma once

#include <coroutine>
#include <exception>
#include <iterator>
#include <optional>
#include <stdexcept>
#include <type_traits>
#include <utility>
#include <variant>

#include <fibloop/coro/compiler_check.hpp>
#include <fibloop/trace/calls.hpp>

namespace fibloop {

/// The value of a yield, a send or a return that carries no information.
using Nothing = std::monostate;

/// Marks a generator to delegate to; see `from`.
template <typename Inner>
struct Delegation {
  Inner& inner;
};

/// `co_yield from(inner())` passes on all that `inner` yields, and gives its return value.
/// Whatever is sent or thrown in meanwhile goes to `inner`. This is PHP's `yield from`.
template <typename Inner>
Delegation<std::remove_reference_t<Inner>> from(Inner&& inner) {
  return {inner};
}

namespace detail {

/// The part of a generator's state that does not depend on its return type. Delegation links these
/// into a chain: the stack of paused calls, which a generator lacks by itself.
template <typename Yield, typename Send>
struct Frame {
  std::coroutine_handle<> coroutine;
  Frame* caller = nullptr;  // Who delegates to this one.
  Frame* callee = nullptr;  // Whom this one delegates to.
  std::optional<Yield> yielded;
  std::optional<Send>* sent = nullptr;  // Where the paused yield looks for its result.
  std::exception_ptr exception;         // On its way in at a yield, or out at the end.
  bool started = false;

  void rethrow_exception() {
    if (exception) std::rethrow_exception(std::exchange(exception, nullptr));
  }
};

// A promise may have return_value or return_void but not both, hence two bases to choose from.
template <typename Return>
struct Returning {
  std::optional<Return> returned;
  void return_value(Return value) { returned = std::move(value); }
  Return take_result() {
    if (!returned) throw std::logic_error("the generator has no return value to take");
    return *std::exchange(returned, std::nullopt);
  }
};

template <>
struct Returning<void> {
  void return_void() {}
  void take_result() {}
};

}  // namespace detail

/// A coroutine that yields `Yield`s, is sent `Send`s and ends with a `Return`. Its body starts at
/// the first call of any method, and an exception that leaves the body is thrown from that call.
/// Destroying a paused generator destroys its local variables.
///
/// Take parameters by value: whatever a reference points to may be gone after the first pause.
template <typename Yield = Nothing, typename Return = void, typename Send = Nothing>
class [[nodiscard]] Generator {
  using Frame = detail::Frame<Yield, Send>;
  template <typename, typename, typename>
  friend class Generator;

 public:
  /// The compiler builds the coroutine around this type, and calls these functions by name.
  struct promise_type : Frame, detail::Returning<Return> {
    Generator get_return_object() {
      detail::require_sound_compiler<promise_type>();
      this->coroutine = std::coroutine_handle<promise_type>::from_promise(*this);
      return Generator(*this);
    }
    std::suspend_always initial_suspend() noexcept { return {}; }
    std::suspend_always final_suspend() noexcept { return {}; }
    void unhandled_exception() { this->exception = std::current_exception(); }

    // A Pause keeps its own values, and takes effect only as it suspends. With two yields in one
    // expression, g++ makes both Pauses, then suspends twice, and only then asks for the results.
    auto yield_value(Yield value) {
      struct Pause : std::suspend_always {
        Frame* frame;
        Yield value;
        std::optional<Send> sent;
        void await_suspend(std::coroutine_handle<> /*coroutine*/) {
          frame->yielded = std::move(value);
          frame->sent = &sent;
        }
        Send await_resume() {
          frame->rethrow_exception();
          return std::move(sent).value_or(Send{});
        }
      };
      trace::pauses();
      return Pause{{}, this, std::move(value), std::nullopt};
    }

    template <typename InnerReturn>
    auto yield_value(Delegation<Generator<Yield, InnerReturn, Send>> delegation) {
      struct Pause : std::suspend_always {
        Frame* frame;
        Generator<Yield, InnerReturn, Send>* inner;
        void await_suspend(std::coroutine_handle<> /*coroutine*/) {
          inner->promise_->caller = frame;
          frame->callee = inner->promise_;
        }
        InnerReturn await_resume() {
          trace::delegation_ends();
          inner->promise_->rethrow_exception();
          return inner->promise_->take_result();
        }
      };
      const Frame& inner = *delegation.inner.promise_;
      if (inner.started) throw std::logic_error("cannot delegate to a generator that has started");
      trace::delegates();
      return Pause{{}, this, &delegation.inner};
    }
  };

  Generator(Generator&& other) noexcept
      : promise_(std::exchange(other.promise_, nullptr)), innermost_(other.innermost_) {}
  Generator& operator=(Generator other) noexcept {
    std::swap(promise_, other.promise_);
    std::swap(innermost_, other.innermost_);
    return *this;
  }
  ~Generator() {
    if (promise_) promise_->coroutine.destroy();
  }

  /// Whether it is paused at a yield, as opposed to finished.
  bool valid() {
    if (!promise_->started) next();
    return !promise_->coroutine.done();
  }

  /// The value of the yield at which it is paused.
  Yield& current() {
    if (!valid()) throw std::logic_error("a finished generator has no current value");
    return innermost_->yielded.value();
  }

  /// Runs to the next yield (the first, if it has not started) or to the end.
  void next() {
    if (promise_->coroutine.done()) return;
    require_free_to_step();
    // Stepping along the chain in a loop keeps the real stack flat, however deep the delegation.
    while (true) {
      innermost_->started = true;
      innermost_->yielded.reset();
      innermost_->coroutine.resume();
      if (innermost_->callee) {
        innermost_ = innermost_->callee;
      } else if (innermost_->coroutine.done() && innermost_->caller) {
        innermost_ = innermost_->caller;
        innermost_->callee = nullptr;
      } else {
        break;
      }
    }
    promise_->rethrow_exception();
  }

  /// Like `next`, and the paused `co_yield` evaluates to `value`.
  void send(Send value) {
    if (!valid()) return;
    require_free_to_step();
    *innermost_->sent = std::move(value);
    next();
  }

  /// Like `next`, but the paused `co_yield` throws. A finished generator throws it straight back.
  void throw_in(std::exception_ptr exception) {
    if (!valid()) std::rethrow_exception(exception);
    require_free_to_step();
    innermost_->exception = std::move(exception);
    next();
  }

  /// Takes the value of its `co_return`.
  Return result() {
    if (valid()) throw std::logic_error("the generator has not returned yet");
    return promise_->take_result();
  }

  /// For range-for.
  struct iterator {
    Generator* generator;
    Yield& operator*() const { return generator->current(); }
    void operator++() { generator->next(); }
    bool operator==(std::default_sentinel_t) const { return !generator->valid(); }
  };
  iterator begin() { return {this}; }
  std::default_sentinel_t end() { return {}; }

 private:
  explicit Generator(promise_type& promise) : promise_(&promise), innermost_(&promise) {}

  void require_free_to_step() const {
    if (promise_->caller || (promise_->started && !innermost_->yielded)) {
      throw std::logic_error("cannot step a generator that is running or delegated to");
    }
  }

  promise_type* promise_;
  Frame* innermost_;  // The end of the delegation chain: the one that is really paused.
};

}  // namespace fibloop
