// Promises made from other promises.
//
// Once `all`, `race`, `select` or `any` has its answer, or is cancelled, it cancels the inputs that
// nothing else waits for. It settles only when those have ended, so they may use the caller's
// variables. Wrap an input in `shield` to let it go on.
//
// Whatever is made of an Operation is an Operation again, and begins its inputs when it begins.
#pragma once

#include <tuple>
#include <variant>
#include <vector>

#include <fibloop/async/detail/gather.hpp>
#include <fibloop/async/operation.hpp>

namespace fibloop {

/// What `all` gives: the values in input order, or nothing for void.
template <typename T>
using Values = std::conditional_t<std::is_void_v<T>, void, std::vector<Value<T>>>;

namespace detail {

using DecidedBy = Gathering::DecidedBy;

template <typename Input>
concept IsOperation = std::is_same_v<std::remove_cvref_t<Input>, Operation<Unwrapped<Input>>>;

/// The type of what is made of these inputs.
template <typename Result, typename... Input>
using Combined =
    std::conditional_t<(IsOperation<Input> || ...), Operation<Result>, Promise<Result>>;

template <typename Result, typename Conclude>
Operation<Result> gather(Inputs inputs, DecidedBy rule, Conclude conclude) {
  return Operation<Result>(
      new GatherState<Result, Conclude>(std::move(inputs), rule, std::move(conclude)));
}

template <typename Input>
Inputs states_of(std::vector<Input> promises) {
  Inputs states;
  states.reserve(promises.size());
  for (Input& promise : promises) states.push_back({state_of(std::move(promise))});
  return states;
}

/// The outcome of an input that came from a Promise<T>.
template <typename T>
Outcome<T> outcome_in(StateBase& input) {
  return static_cast<State<T>&>(input).outcome();
}

template <typename T>
Value<T> value_in(StateBase& input) {
  Outcome<T> outcome = outcome_in<T>(input);
  if (!outcome.ok()) std::rethrow_exception(outcome.error);
  return std::move(*outcome.value);
}

/// The winner's value, as the alternative that has the winner's index.
template <typename Variant, std::size_t index, typename T, typename... Rest>
Variant value_of_winner(const Inputs& inputs, StateBase& winner) {
  if constexpr (sizeof...(Rest) > 0) {
    if (inputs[index].state != &winner) {
      return value_of_winner<Variant, index + 1, Rest...>(inputs, winner);
    }
  }
  return Variant(std::in_place_index<index>, value_in<T>(winner));
}

/// Settles as its input does. The policy says what a cancellation does.
template <typename T>
class Relay final : public State<T> {
 public:
  Relay(Promise<T> input, CancelPolicy policy) {
    this->set_cancel_policy(policy);
    this->wait_for(state_of(std::move(input)));
  }

 private:
  void resume() override { this->settle(this->template end_wait<T>()); }
};

/// It counts its limit in `steps` equal parts, of which a tick can end only one.
template <typename T>
class TimeoutState final : public State<T> {
 public:
  TimeoutState(Ref<StateBase> input, Delay limit, std::string what, int steps)
      : State<T>(std::move(input)), what_(std::move(what)), step_(limit.value / steps) {
    count_down(steps);
  }

 private:
  void count_down(int steps) {
    if (steps > 0) {
      timer_ = Loop::current().after(step_, [this, steps] { count_down(steps - 1); });
      return;
    }
    expired_ = !this->cancel_requested();  // Or somebody else has cancelled us first.
    this->cancel();  // Cancelling our own wait spares an input that others wait for too.
  }

  void resume() override {
    timer_.cancel();
    Outcome<T> outcome = this->template end_wait<T>();
    if (expired_ && is_cancellation(outcome.error)) {
      outcome.error = std::make_exception_ptr(TimedOut(what_));
    }
    this->settle(std::move(outcome));
  }

  void handle_drop() override { timer_.cancel(); }

  Handle timer_;
  std::string what_;
  Duration step_;
  bool expired_ = false;
};

}  // namespace detail

/// Every value, in input order. The first error rejects it.
template <detail::IsPromise Input, typename T = detail::Unwrapped<Input>>
detail::Combined<Values<T>, Input> all(std::vector<Input> inputs) {
  const auto conclude = []([[maybe_unused]] const detail::Inputs& ended,
                           detail::StateBase* failure) {
    if (failure != nullptr) std::rethrow_exception(failure->error());
    if constexpr (!std::is_void_v<T>) {
      std::vector<T> values;
      values.reserve(ended.size());
      for (const auto& input : ended) values.push_back(detail::value_in<T>(*input.state));
      return values;
    }
  };
  return detail::gather<Values<T>>(detail::states_of(std::move(inputs)),
                                   detail::DecidedBy::first_error, conclude);
}

/// `all` for promises of different types: `auto [user, orders] = await(all(a, b))`.
template <detail::IsPromise... Input,
          typename Tuple = std::tuple<Value<detail::Unwrapped<Input>>...>>
detail::Combined<Tuple, Input...> all(Input... inputs) {
  const auto conclude = [](const detail::Inputs& ended, detail::StateBase* failure) {
    if (failure != nullptr) std::rethrow_exception(failure->error());
    [[maybe_unused]] auto next = ended.begin();  // Braces go left to right.
    return Tuple{detail::value_in<detail::Unwrapped<Input>>(*next++->state)...};
  };
  return detail::gather<Tuple>({detail::Input{detail::state_of(std::move(inputs))}...},
                               detail::DecidedBy::first_error, conclude);
}

/// The first outcome, be it a value or an error. Of the operations among the inputs, one at most
/// happens. If several could, each has a chance.
template <detail::IsPromise Input, typename T = detail::Unwrapped<Input>>
detail::Combined<T, Input> race(std::vector<Input> inputs) {
  const auto conclude = [](const detail::Inputs& /*ended*/, detail::StateBase* first) {
    if (first == nullptr) throw std::invalid_argument("a race of no promises would never end");
    return detail::outcome_in<T>(*first).take();
  };
  return detail::gather<T>(detail::states_of(std::move(inputs)), detail::DecidedBy::first_outcome,
                           conclude);
}

/// A race among inputs of any types. It gives a variant, whose `index()` says which of them won.
/// It is made for loops: a promise that is passed by name, such as a timer or a signal, goes on
/// if it loses, and can be passed again.
template <detail::IsPromise... Input,
          typename Variant = std::variant<Value<detail::Unwrapped<Input>>...>>
detail::Combined<Variant, Input...> select(Input&&... inputs) {
  using detail::CancelPolicy;
  const auto conclude = [](const detail::Inputs& ended, detail::StateBase* first) {
    return detail::value_of_winner<Variant, 0, detail::Unwrapped<Input>...>(ended, *first);
  };
  return detail::gather<Variant>(
      {detail::Input{detail::state_of(std::forward<Input>(inputs)),
                     std::is_lvalue_reference_v<Input> && !detail::IsOperation<Input>
                         ? CancelPolicy::break_off
                         : CancelPolicy::pass_on}...},
      detail::DecidedBy::first_outcome, conclude);
}

/// The first value, or AllFailed with every error. Of its operations, one at most succeeds.
template <detail::IsPromise Input, typename T = detail::Unwrapped<Input>>
detail::Combined<T, Input> any(std::vector<Input> inputs) {
  const auto conclude = [](const detail::Inputs& ended, detail::StateBase* success) {
    if (success != nullptr && success->fulfilled()) return detail::outcome_in<T>(*success).take();
    if (success != nullptr && !success->failed()) throw Cancelled();
    if (success != nullptr) throw AllFailed({success->error()});  // From the winner's handler.
    std::vector<std::exception_ptr> errors;
    errors.reserve(ended.size());
    for (const auto& input : ended) errors.push_back(input.state->error());
    throw AllFailed(std::move(errors));
  };
  return detail::gather<T>(detail::states_of(std::move(inputs)), detail::DecidedBy::first_value,
                           conclude);
}

/// Every outcome, in input order.
template <detail::IsPromise Input, typename T = detail::Unwrapped<Input>>
detail::Combined<std::vector<Outcome<T>>, Input> settle(std::vector<Input> inputs) {
  const auto conclude = [](const detail::Inputs& ended, detail::StateBase* /*decider*/) {
    std::vector<Outcome<T>> outcomes;
    outcomes.reserve(ended.size());
    for (const auto& input : ended) outcomes.push_back(detail::outcome_in<T>(*input.state));
    return outcomes;
  };
  return detail::gather<std::vector<Outcome<T>>>(detail::states_of(std::move(inputs)),
                                                 detail::DecidedBy::none, conclude);
}

template <detail::IsPromise First, detail::IsPromise... Rest, typename T = detail::Unwrapped<First>>
detail::Combined<T, First, Rest...> race(First first, Rest... rest) {
  static_assert((std::is_same_v<T, detail::Unwrapped<Rest>> && ...),
                "the inputs of race() must have one type: select() takes any");
  return race(std::vector<Operation<T>>{std::move(first), std::move(rest)...});
}

template <detail::IsPromise First, detail::IsPromise... Rest, typename T = detail::Unwrapped<First>>
detail::Combined<T, First, Rest...> any(First first, Rest... rest) {
  return any(std::vector<Operation<T>>{std::move(first), std::move(rest)...});
}

/// Settles as `input` does, but cancelling it leaves `input` running.
template <typename T>
Promise<T> shield(Promise<T> input) {
  return Promise<T>(new detail::Relay<T>(std::move(input), detail::CancelPolicy::break_off));
}

/// Settles as `input` does, and cannot be cancelled at all: whoever waits for it is cancelled at
/// their next wait instead. It is for a clean-up that must finish, as in a destructor.
template <typename T>
Promise<T> uncancellable(Promise<T> input) {
  return Promise<T>(new detail::Relay<T>(std::move(input), detail::CancelPolicy::ignore));
}

/// Settles as `input` does. `limit` after this call it cancels `input`, lets it finish its
/// clean-up, and rejects with TimedOut(what). A result that arrives all the same is delivered.
template <detail::IsPromise Input, typename T = detail::Unwrapped<Input>>
detail::Combined<T, Input> timeout(Input input, Delay limit, std::string what = "timed out") {
  return Operation<T>(
      new detail::TimeoutState<T>(detail::state_of(std::move(input)), limit, std::move(what), 1));
}

/// A `timeout` for another program, which must not be blamed for time in which we were the slow
/// ones. If this program is paused or busy for however long, that uses up a 32nd of the limit.
template <typename T>
Promise<T> patient_timeout(Promise<T> input, Delay limit) {
  return Operation<T>(new detail::TimeoutState<T>(detail::state_of(input), limit, "timed out", 32));
}

}  // namespace fibloop
