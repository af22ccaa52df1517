// Promise: a result that may not be there yet. Deferred: the other end, which supplies it.
#pragma once

#include <concepts>

#include <fibloop/async/chain.hpp>

namespace fibloop {

namespace detail {

/// Calls a `then` handler with the value, or with nothing for void.
template <typename T, typename Handler>
decltype(auto) call_with(Handler& handler, Value<T>&& value) {
  if constexpr (std::is_void_v<T>) {
    return handler();
  } else {
    return handler(std::move(value));
  }
}

}  // namespace detail

/// Copies refer to the same result. Chain on it with `then`, `co_await` it in a coroutine, or
/// `await` it in a fiber. Dropping it does not stop the work; `cancel` does.
///
/// Handlers run from the loop, never inside the call that attaches or settles, once and in order.
/// A handler's value, exception or returned promise settles the promise that its method returned.
template <typename T = void>
class Promise {
 public:
  /// An empty promise, to assign to later.
  Promise() = default;
  explicit Promise(detail::Ref<detail::State<T>> state) : state_(std::move(state)) {}

  /// Handles the value. An error passes on.
  template <typename Handler>
  auto then(Handler handler) const {
    using Result = decltype(detail::call_with<T>(handler, std::declval<Value<T>>()));
    return chain<Result>([handler = std::move(handler)](Outcome<T>&& outcome, auto& next) mutable {
      if (!outcome.ok()) return next.reject(std::move(outcome.error));
      next.settle_with([&] { return detail::call_with<T>(handler, std::move(*outcome.value)); });
    });
  }

  /// Handles an error of type `Error`, and supplies a T in its place. Anything else passes on.
  template <typename Error = std::exception, typename Handler>
  Promise<T> catch_error(Handler handler) const {
    return chain<T>([handler = std::move(handler)](Outcome<T>&& outcome, auto& next) mutable {
      if (outcome.ok()) return next.settle(std::move(outcome));
      try {
        std::rethrow_exception(outcome.error);
      } catch (const Error& error) {
        next.settle_with([&] { return handler(error); });
      }
    });
  }

  /// Runs on either outcome and keeps it, unless the handler fails. A promise from it is waited
  /// for.
  template <typename Handler>
  Promise<T> finally(Handler handler) const {
    return on_settled([handler = std::move(handler)](Outcome<T> outcome) mutable {
      if constexpr (detail::IsPromise<std::invoke_result_t<Handler&>>) {
        return handler().then(
            [outcome = std::move(outcome)](auto&&...) mutable { return outcome.take(); });
      } else {
        handler();
        return outcome.take();
      }
    });
  }

  /// Handles the Outcome<T>, whichever it is.
  template <typename Handler>
  auto on_settled(Handler handler) const {
    using Result = std::invoke_result_t<Handler&, Outcome<T>>;
    return chain<Result>([handler = std::move(handler)](Outcome<T>&& outcome, auto& next) mutable {
      next.settle_with([&] { return handler(std::move(outcome)); });
    });
  }

  /// Stops the work behind a pending promise, which then rejects with Cancelled. Work that another
  /// promise also waits for goes on. A result that has arrived already is not thrown away.
  void cancel() const {
    if (state_) state_->cancel();
  }

  bool pending() const { return state_ && state_->pending(); }

  /// For the library: gives up the state.
  detail::Ref<detail::State<T>> release() && {
    if (!state_) throw std::logic_error("an empty Promise has nothing to wait for");
    return std::move(state_);
  }

 private:
  template <typename Result, typename Step, typename Out = detail::Unwrapped<Result>>
  Promise<Out> chain(Step step) const {
    auto next = detail::make_ref<detail::Chained<T, Out, Step>>(std::move(step));
    next->wait_for(Promise(*this).release());
    return Promise<Out>(std::move(next));
  }

  detail::Ref<detail::State<T>> state_;
};

/// The first outcome stands. If it is destroyed before any, its promise rejects with BrokenPromise.
template <typename T = void>
class Deferred {
 public:
  Deferred() = default;
  Deferred(Deferred&&) noexcept = default;
  Deferred& operator=(Deferred other) noexcept {
    state_.swap(other.state_);
    return *this;
  }
  ~Deferred() {
    if (!pending()) return;
    const Loop* const loop = Loop::existing();
    if (!state_->shared() || (loop != nullptr && loop->closing())) state_->mark_observed();
    reject(BrokenPromise());
  }

  Promise<T> promise() const { return Promise<T>(state_); }
  /// False once it is settled or cancelled.
  bool pending() const { return state_ && state_->pending(); }

  void resolve(Value<T> value) { settle({std::move(value)}); }
  void resolve()
    requires std::is_void_v<T>
  {
    resolve({});
  }
  void reject(std::exception_ptr error) { settle({std::nullopt, std::move(error)}); }
  void reject(const std::derived_from<std::exception> auto& error) {
    reject(std::make_exception_ptr(error));
  }
  void settle(Outcome<T> outcome) {
    if (!pending()) return;
    const Callback unused = std::move(state_->stop);  // It goes last, as it may own this Deferred.
    state_->settle(std::move(outcome));
  }

  /// Says how to stop the work. It is called at most once, just after the promise has rejected with
  /// Cancelled, and is dropped when the promise settles in any other way.
  void on_cancel(Callback stop) {
    if (pending()) state_->stop = std::move(stop);
  }

 private:
  struct State final : detail::State<T> {
    void cancel_work() override {
      this->abandon();
      if (stop) std::exchange(stop, nullptr)();
    }
    Callback stop;
  };

  detail::Ref<State> state_ = detail::make_ref<State>();
};

/// Calls `resolver(deferred)` at once. It settles the Deferred, or moves it to where it will be
/// settled. If it throws, the promise rejects.
template <typename T = void, typename Resolver>
Promise<T> make_promise(Resolver resolver) {
  Deferred<T> deferred;
  Promise<T> promise = deferred.promise();
  try {
    resolver(deferred);
  } catch (...) {
    Promise<T>(promise).release()->reject(std::current_exception());
  }
  return promise;
}

template <typename T>
Promise<T> resolved(T value) {
  auto state = detail::make_ref<detail::State<T>>();
  state->fulfil(std::move(value));
  return Promise<T>(std::move(state));
}

inline Promise<> resolved() {
  return make_promise([](Deferred<>& deferred) { deferred.resolve(); });
}

/// `error` is an exception or an exception_ptr.
template <typename T = void>
Promise<T> rejected(const auto& error) {
  return make_promise<T>([&](Deferred<T>& deferred) { deferred.reject(error); });
}

}  // namespace fibloop
