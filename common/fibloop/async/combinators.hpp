// Promises made from other promises.
//
// Once `all`, `race` or `any` has its answer, or is cancelled, it cancels the inputs that nothing
// else waits for. It settles only when those have ended, so they may use the caller's variables.
// Wrap an input in `shield` to let it go on.
#pragma once

#include <tuple>
#include <vector>

#include <fibloop/async/detail/gather.hpp>
#include <fibloop/async/promise.hpp>

namespace fibloop {

/// What `all` gives: the values in input order, or nothing for void.
template <typename T>
using Values = std::conditional_t<std::is_void_v<T>, void, std::vector<Value<T>>>;

namespace detail {

using DecidedBy = Gathering::DecidedBy;

template <typename Result, typename Conclude>
Promise<Result> gather(Inputs inputs, DecidedBy rule, Conclude conclude) {
  return Promise<Result>(
      GatherState<Result, Conclude>::start(std::move(inputs), rule, std::move(conclude)));
}

template <typename T>
Inputs states_of(std::vector<Promise<T>> promises) {
  Inputs states;
  states.reserve(promises.size());
  for (Promise<T>& promise : promises) states.push_back(state_of(std::move(promise)));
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

/// Settles as its input does. The manner of its waiting decides what a cancellation does.
template <typename T>
class Relay : public State<T> {
 public:
  Relay(Ref<State<T>> input, StateBase::Waiting manner) {
    this->set_waiting(manner);
    this->wait_for(std::move(input));
  }
  ~Relay() override {
    if (lender_ && !this->observed()) lender_->restore(std::move(*this->outcome().value));
  }

 protected:
  Outcome<T> take_outcome() {
    const Ref<StateBase> input = this->take_source();
    auto* const typed = static_cast<State<T>*>(input.get());
    const bool would_go_back = !std::is_void_v<T> && input && input->fulfilled() &&
                               !input->shared() && !input->observed() && !input->value_matters();
    if (would_go_back) {
      Outcome<T> outcome = typed->outcome();
      lender_ = typed;
      return outcome;
    }
    return this->template receive<T>(input.get());
  }

 private:
  void resume() override { this->settle(take_outcome()); }
  bool value_matters() const override { return !std::is_void_v<T> && !lender_; }

  // An input whose value, if nobody takes it from us, is to go back to where it came from.
  Ref<State<T>> lender_;
};

template <typename T>
class TimeoutState final : public Relay<T> {
 public:
  TimeoutState(Ref<State<T>> input, Delay limit, std::string what)
      : Relay<T>(std::move(input), StateBase::Waiting::normally),
        timer_(Loop::current().after(limit, [this] { expire(); })),
        what_(std::move(what)) {}

 private:
  // Cancelling our own wait, and not the input, spares an input that others wait for too.
  void expire() {
    expired_ = !this->cancel_requested();  // Or somebody else has cancelled us first.
    this->cancel();
  }

  void resume() override {
    timer_.cancel();
    Outcome<T> outcome = this->take_outcome();
    if (expired_ && is_cancellation(outcome.error)) {
      outcome.error = std::make_exception_ptr(TimedOut(what_));
    }
    this->settle(std::move(outcome));
  }

  void handle_drop() override { timer_.cancel(); }

  Handle timer_;
  std::string what_;
  bool expired_ = false;
};

}  // namespace detail

/// Every value, in input order. The first error rejects it.
template <typename T>
Promise<Values<T>> all(std::vector<Promise<T>> inputs) {
  const auto conclude = []([[maybe_unused]] const detail::Inputs& states,
                           detail::StateBase* failure) {
    if (failure != nullptr) std::rethrow_exception(failure->error());
    if constexpr (!std::is_void_v<T>) {
      std::vector<T> values;
      values.reserve(states.size());
      for (const auto& state : states) values.push_back(detail::value_in<T>(*state));
      return values;
    }
  };
  return detail::gather<Values<T>>(detail::states_of(std::move(inputs)),
                                   detail::DecidedBy::first_error, conclude);
}

/// `all` for promises of different types: `auto [user, orders] = await(all(a, b))`.
template <typename... T>
Promise<std::tuple<Value<T>...>> all(Promise<T>... inputs) {
  const auto conclude = [](const detail::Inputs& states, detail::StateBase* failure) {
    if (failure != nullptr) std::rethrow_exception(failure->error());
    [[maybe_unused]] auto next = states.begin();
    return std::tuple<Value<T>...>{detail::value_in<T>(**next++)...};  // Braces go left to right.
  };
  return detail::gather<std::tuple<Value<T>...>>({detail::state_of(std::move(inputs))...},
                                                 detail::DecidedBy::first_error, conclude);
}

/// The first outcome, be it a value or an error.
template <typename T>
Promise<T> race(std::vector<Promise<T>> inputs) {
  const auto conclude = [](const detail::Inputs& /*states*/, detail::StateBase* first) {
    if (first == nullptr) throw std::invalid_argument("a race of no promises would never end");
    return detail::outcome_in<T>(*first).take();
  };
  return detail::gather<T>(detail::states_of(std::move(inputs)), detail::DecidedBy::first_outcome,
                           conclude);
}

/// The first value, or AllFailed with every error.
template <typename T>
Promise<T> any(std::vector<Promise<T>> inputs) {
  const auto conclude = [](const detail::Inputs& states, detail::StateBase* success) {
    if (success != nullptr) return detail::outcome_in<T>(*success).take();
    std::vector<std::exception_ptr> errors;
    errors.reserve(states.size());
    for (const auto& state : states) errors.push_back(state->error());
    throw AllFailed(std::move(errors));
  };
  return detail::gather<T>(detail::states_of(std::move(inputs)), detail::DecidedBy::first_value,
                           conclude);
}

/// Every outcome, in input order.
template <typename T>
Promise<std::vector<Outcome<T>>> settle(std::vector<Promise<T>> inputs) {
  const auto conclude = [](const detail::Inputs& states, detail::StateBase* /*decider*/) {
    std::vector<Outcome<T>> outcomes;
    outcomes.reserve(states.size());
    for (const auto& state : states) outcomes.push_back(detail::outcome_in<T>(*state));
    return outcomes;
  };
  return detail::gather<std::vector<Outcome<T>>>(detail::states_of(std::move(inputs)),
                                                 detail::DecidedBy::none, conclude);
}

template <typename T, std::derived_from<Promise<T>>... Rest>
Promise<T> race(Promise<T> first, Rest... rest) {
  return race(std::vector<Promise<T>>{std::move(first), std::move(rest)...});
}

template <typename T, std::derived_from<Promise<T>>... Rest>
Promise<T> any(Promise<T> first, Rest... rest) {
  return any(std::vector<Promise<T>>{std::move(first), std::move(rest)...});
}

/// Settles as `input` does, but cancelling it leaves `input` running.
template <typename T>
Promise<T> shield(Promise<T> input) {
  auto source = detail::state_of(std::move(input));
  return Promise<T>(
      new detail::Relay<T>(std::move(source), detail::StateBase::Waiting::behind_a_shield));
}

/// Settles as `input` does, and cannot be cancelled at all: whoever waits for it is cancelled at
/// their next wait instead. It is for a clean-up that must finish, as in a destructor.
template <typename T>
Promise<T> uncancellable(Promise<T> input) {
  auto source = detail::state_of(std::move(input));
  return Promise<T>(
      new detail::Relay<T>(std::move(source), detail::StateBase::Waiting::to_the_end));
}

/// Settles as `input` does. After `limit` it cancels `input`, lets it finish its clean-up, and
/// rejects with TimedOut(what). A result that arrives all the same is delivered, never lost.
template <typename T>
Promise<T> timeout(Promise<T> input, Delay limit, std::string what = "timed out") {
  auto source = detail::state_of(std::move(input));
  return Promise<T>(new detail::TimeoutState<T>(std::move(source), limit, std::move(what)));
}

}  // namespace fibloop
