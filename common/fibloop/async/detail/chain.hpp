// The state that `then` and its relatives make: it waits for one promise, runs a step, and settles
// with what the step makes of the outcome.
#pragma once

#include <fibloop/async/detail/state.hpp>

namespace fibloop {

template <typename T>
class Promise;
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
struct Unwrap<ChildPromise<T>> : Unwrap<Promise<T>> {};
template <typename Result>
using Unwrapped = typename Unwrap<std::remove_cvref_t<Result>>::Type;

template <typename Result>
concept IsPromise = !std::is_same_v<std::remove_cvref_t<Result>, Unwrapped<Result>>;

/// Takes the state out of a promise. Throws std::logic_error if it is empty, or another thread's.
template <typename T>
Ref<State<T>> state_of(Promise<T> promise);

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

/// `Step` is called with the Outcome<In> and this state, which it must settle.
template <typename In, typename Out, typename Step>
class Chained final : public State<Out> {
 public:
  explicit Chained(Step step) : step_(std::move(step)) {}

  /// Settles with the value that `function` returns, or as the promise that it returns does.
  template <typename Function>
  void settle_with(Function&& function) {
    using Result = std::invoke_result_t<Function&>;
    if constexpr (IsPromise<Result>) {
      this->adopt(state_of<Out>(function()));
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
      (*step_)(this->template end_wait<In>(), *this);
    } catch (...) {
      this->reject(std::current_exception());
    }
    step_.reset();
  }

  void handle_drop() override { step_.reset(); }

  std::optional<Step> step_;  // Empty once it has run, and we wait for the promise it returned.
};

}  // namespace detail
}  // namespace fibloop
