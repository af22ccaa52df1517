// The state that `then` and its relatives make: it waits for one promise, runs a step, and settles
// with what the step makes of the outcome.
#pragma once

#include <fibloop/async/detail/state.hpp>

namespace fibloop {

template <typename T>
class Promise;
template <typename T>
class Operation;
template <typename T>
class ChildPromise;

namespace detail {

/// T for both T and Promise<T>: promises do not nest.
template <typename Result>
struct Unwrap {
  using Type = Result;
};
template <typename T>
struct Unwrap<Promise<T>> {
  using Type = T;
};
template <typename T>
struct Unwrap<Operation<T>> : Unwrap<Promise<T>> {};
template <typename T>
struct Unwrap<ChildPromise<T>> : Unwrap<Promise<T>> {};
template <typename Result>
using Unwrapped = typename Unwrap<std::remove_cvref_t<Result>>::Type;

template <typename Result>
concept IsPromise = !std::is_same_v<std::remove_cvref_t<Result>, Unwrapped<Result>>;

/// Such as an HTTP handler's Reply. `as_promise` is found in the namespace of the type.
template <typename Result>
concept StandsForPromise = !IsPromise<Result> && requires(Result result) {
  { as_promise(std::forward<Result>(result)) } -> IsPromise;
};

/// The state of a promise, or of an operation, which this does not begin. Throws std::logic_error
/// if the promise is empty, or another thread's.
template <IsPromise Input>
Ref<State<Unwrapped<Input>>> state_of(Input&& promise);

/// Gives each reaction a short lane in a trace.
class ReactionTurn {
 public:
  ReactionTurn() : lane_(trace::enabled() ? introduce() : trace::scheduler) {}
  ~ReactionTurn() {
    if (lane_ != trace::scheduler) trace::ends(lane_);
  }

 private:
  static trace::TaskId introduce() {
    const trace::TaskId lane = Scheduler::next_id();
    trace::introduce(lane, "promise reaction");
    return lane;
  }

  trace::TaskId lane_;
  Activity activity_{"a promise reaction", lane_};
};

/// `Step` is called with this state when its source has settled, and must settle it in turn.
template <typename Out, typename Step>
class Chained final : public State<Out> {
 public:
  Chained(Ref<StateBase> source, Step step)
      : State<Out>(std::move(source)), step_(std::move(step)) {}

  /// Settles with the value that `function` returns, or as the promise that it returns does.
  template <typename Function>
  void settle_with(Function&& function) {
    using Result = std::invoke_result_t<Function&>;
    if constexpr (IsPromise<Result>) {
      const Ref<State<Out>> returned = state_of(function());
      this->adopt(returned);
    } else if constexpr (std::is_void_v<Result>) {
      function();
      this->fulfil({});
    } else {
      this->fulfil(Value<Out>(function()));
    }
  }

 private:
  void resume() override {
    if (!step_) return this->settle(this->template end_wait<Out>());
    const ReactionTurn turn;
    try {
      (*step_)(*this);
    } catch (...) {
      this->reject(std::current_exception());
    }
    step_.reset();
  }

  void handle_drop() override { step_.reset(); }

  std::optional<Step> step_;  // Empty once it has run, and we wait for the promise it returned.
};

template <typename Result, typename Step>
Ref<State<Unwrapped<Result>>> chain(Ref<StateBase> source, Step step) {
  return new Chained<Unwrapped<Result>, Step>(std::move(source), std::move(step));
}

/// Calls a `then` handler with the value, or with nothing for void.
template <typename T, typename Handler>
decltype(auto) call_with(Handler& handler, Value<T>&& value) {
  if constexpr (std::is_void_v<T>) {
    return handler();
  } else {
    return handler(std::move(value));
  }
}

// The states for the methods of the same names, which Promise describes. They have not begun.

template <typename T, typename Handler>
auto then(Ref<State<T>> source, Handler handler) {
  using Result = decltype(call_with<T>(handler, std::declval<Value<T>>()));
  return chain<Result>(std::move(source), [handler = std::move(handler)](auto& next) mutable {
    Outcome<T> outcome = next.template end_wait<T>();
    if (!outcome.ok()) return next.reject(std::move(outcome.error));
    next.settle_with([&] { return call_with<T>(handler, std::move(*outcome.value)); });
  });
}

template <typename Error, typename T, typename Handler>
auto catch_error(Ref<State<T>> source, Handler handler) {
  return chain<T>(std::move(source), [handler = std::move(handler)](auto& next) mutable {
    Outcome<T> outcome = next.template end_wait<T>();
    if (outcome.ok()) return next.settle(std::move(outcome));
    try {
      std::rethrow_exception(outcome.error);
    } catch (const Error& error) {
      next.settle_with([&] { return handler(error); });
    }
  });
}

template <typename T, typename Handler>
auto finally(Ref<State<T>> source, Handler handler) {
  return chain<T>(std::move(source), [handler = std::move(handler)](auto& next) mutable {
    Outcome<T> outcome = next.template end_wait<T>();
    next.take_cancellation();  // A cancellation that missed the work must not hit its clean-up.
    if constexpr (IsPromise<std::invoke_result_t<Handler&>>) {
      next.settle_with([&] {
        return handler().then(
            [outcome = std::move(outcome)](auto&&...) mutable { return outcome.take(); });
      });
    } else {
      handler();
      next.settle(std::move(outcome));
    }
  });
}

template <typename T, typename Handler>
auto on_settled(Ref<State<T>> source, Handler handler) {
  using Result = std::invoke_result_t<Handler&, Outcome<T>>;
  return chain<Result>(std::move(source), [handler = std::move(handler)](auto& next) mutable {
    next.settle_with([&] { return handler(next.template end_wait<T>()); });
  });
}

template <typename Handler>
auto when_settled(Ref<StateBase> source, Handler handler) {
  using Result = std::invoke_result_t<Handler&>;
  return chain<Result>(std::move(source), [handler = std::move(handler)](auto& next) mutable {
    next.take_source();
    next.settle_with(handler);
  });
}

}  // namespace detail
}  // namespace fibloop
