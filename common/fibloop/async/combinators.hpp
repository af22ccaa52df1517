// Promises made from other promises.
//
// Once `all`, `race` or `any` has its answer, or is cancelled, it cancels the inputs that nothing
// else waits for, so no timer or read stays behind. Wrap an input in `shield` to let it go on.
#pragma once

#include <memory>
#include <tuple>
#include <vector>

#include <fibloop/async/promise.hpp>

namespace fibloop {

/// What `all` gives: the values in input order, or nothing for void.
template <typename T>
using Values = std::conditional_t<std::is_void_v<T>, void, std::vector<Value<T>>>;

namespace detail {

/// Collects outcomes until `decides(outcome)` is true or all are in. Then settles with what
/// `conclude(outcomes, decider)` makes of them; `decider` is null if none decided.
template <typename Result, typename T, typename Decides, typename Conclude>
Promise<Result> gather(std::vector<Promise<T>> inputs, Decides decides, Conclude conclude) {
  struct Gathering {
    Deferred<Result> result;
    std::vector<Outcome<T>> outcomes;
    std::vector<Promise<>> subscriptions;
    std::size_t missing = 0;

    void cancel_inputs() {
      for (const Promise<>& subscription : std::exchange(subscriptions, {})) subscription.cancel();
    }
  };
  const auto gathering = std::make_shared<Gathering>();
  const auto finish = [conclude](Gathering& self, Outcome<T>* decider) {
    self.result.settle(outcome_of([&]() -> Result { return conclude(self.outcomes, decider); }));
    self.cancel_inputs();
  };
  gathering->outcomes.resize(gathering->missing = inputs.size());
  gathering->subscriptions.reserve(inputs.size());
  gathering->result.on_cancel([self = gathering.get()] { self->cancel_inputs(); });
  if (inputs.empty()) finish(*gathering, nullptr);

  for (std::size_t index = 0; index < inputs.size(); ++index) {
    gathering->subscriptions.push_back(inputs[index].on_settled([=](Outcome<T> outcome) {
      if (!gathering->result.pending()) return;
      if (decides(outcome)) return finish(*gathering, &outcome);
      gathering->outcomes[index] = std::move(outcome);
      if (--gathering->missing == 0) finish(*gathering, nullptr);
    }));
  }
  return gathering->result.promise();
}

}  // namespace detail

/// Every value, in input order. The first error rejects it.
template <typename T>
Promise<Values<T>> all(std::vector<Promise<T>> inputs) {
  return detail::gather<Values<T>>(
      std::move(inputs), [](const Outcome<T>& outcome) { return !outcome.ok(); },
      []([[maybe_unused]] std::vector<Outcome<T>>& outcomes, Outcome<T>* failure) {
        if (failure != nullptr) std::rethrow_exception(failure->error);
        if constexpr (!std::is_void_v<T>) {
          std::vector<T> values;
          values.reserve(outcomes.size());
          for (Outcome<T>& outcome : outcomes) values.push_back(outcome.take());
          return values;
        }
      });
}

/// The first outcome, be it a value or an error.
template <typename T>
Promise<T> race(std::vector<Promise<T>> inputs) {
  return detail::gather<T>(
      std::move(inputs), [](const Outcome<T>& /*outcome*/) { return true; },
      [](std::vector<Outcome<T>>& /*outcomes*/, Outcome<T>* first) {
        if (first == nullptr) throw std::invalid_argument("a race of no promises would never end");
        return first->take();
      });
}

/// The first value, or AllFailed with every error.
template <typename T>
Promise<T> any(std::vector<Promise<T>> inputs) {
  return detail::gather<T>(
      std::move(inputs), [](const Outcome<T>& outcome) { return outcome.ok(); },
      [](std::vector<Outcome<T>>& outcomes, Outcome<T>* success) {
        if (success != nullptr) return success->take();
        std::vector<std::exception_ptr> errors;
        errors.reserve(outcomes.size());
        for (const Outcome<T>& outcome : outcomes) errors.push_back(outcome.error);
        throw AllFailed(std::move(errors));
      });
}

/// Every outcome, in input order.
template <typename T>
Promise<std::vector<Outcome<T>>> settle(std::vector<Promise<T>> inputs) {
  return detail::gather<std::vector<Outcome<T>>>(
      std::move(inputs), [](const Outcome<T>& /*outcome*/) { return false; },
      [](std::vector<Outcome<T>>& outcomes, Outcome<T>* /*decider*/) {
        return std::move(outcomes);
      });
}

/// `all` for promises of different types: `auto [user, orders] = await(all(a, b))`.
template <typename... T>
Promise<std::tuple<Value<T>...>> all(Promise<T>... inputs) {
  const auto parts = std::make_shared<std::tuple<std::optional<Value<T>>...>>();
  std::vector<Promise<>> stores = std::apply(
      [&](auto&... part) {
        return std::vector<Promise<>>{inputs.then([parts, slot = &part](auto&&... value) {
          slot->emplace(std::forward<decltype(value)>(value)...);
        })...};
      },
      *parts);
  return all(std::move(stores)).then([parts] {
    return std::apply([](auto&... part) { return std::tuple<Value<T>...>(std::move(*part)...); },
                      *parts);
  });
}

template <typename T, std::same_as<Promise<T>>... Rest>
Promise<T> race(Promise<T> first, Rest... rest) {
  return race(std::vector<Promise<T>>{std::move(first), std::move(rest)...});
}

template <typename T, std::same_as<Promise<T>>... Rest>
Promise<T> any(Promise<T> first, Rest... rest) {
  return any(std::vector<Promise<T>>{std::move(first), std::move(rest)...});
}

/// Settles as `input` does, but cancelling it leaves `input` running.
template <typename T>
Promise<T> shield(Promise<T> input) {
  return make_promise<T>([&](Deferred<T>& deferred) {
    input.on_settled([deferred = std::move(deferred)](Outcome<T> outcome) mutable {
      deferred.settle(std::move(outcome));
    });
  });
}

/// Settles as `input` does. After `limit` it cancels `input`, lets it finish its clean-up, and
/// rejects with TimedOut(what). A result that arrives all the same is delivered, never lost.
template <typename T>
Promise<T> timeout(Promise<T> input, Delay limit, std::string what = "timed out") {
  auto timer = std::make_unique<Handle>();
  Handle& slot = *timer;
  Promise<T> result =
      input.on_settled([timer = std::move(timer), what = std::move(what)](Outcome<T> outcome) {
        if (!timer->active() && is_cancellation(outcome.error)) throw TimedOut(what);
        return outcome.take();
      });
  // Cancelling our own promise, not `input`, spares an input that others wait for too.
  slot = Loop::current().after(limit, [result] { result.cancel(); });
  return result;
}

}  // namespace fibloop
