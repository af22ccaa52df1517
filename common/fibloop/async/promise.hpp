// Promise: a result that may not be there yet. Deferred: the other end, which supplies it.
#pragma once

#include <concepts>

#include <fibloop/async/detail/chain.hpp>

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

inline std::exception_ptr as_exception_ptr(std::exception_ptr error) { return error; }
inline std::exception_ptr as_exception_ptr(Cancelled /*request*/) { return cancellation(); }
std::exception_ptr as_exception_ptr(const std::derived_from<std::exception> auto& error) {
  return std::make_exception_ptr(error);
}

}  // namespace detail

/// Copies refer to the same result. Chain on it with `then`, `co_await` it in a coroutine, or
/// `await` it in a fiber. Dropping it does not stop the work; `cancel` does.
///
/// Handlers run from the loop, never inside the call that attaches or settles, once and in order.
/// A handler's value, exception or returned promise settles the promise that its method returned.
template <typename T = void>
class [[nodiscard("await it, return it, or call detach() to let it run alone")]] Promise {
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
    return chain<T>([handler = std::move(handler)](Outcome<T>&& outcome, auto& next) mutable {
      next.take_cancellation();  // One that came too late for the work is not for its clean-up.
      if constexpr (detail::IsPromise<std::invoke_result_t<Handler&>>) {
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

  /// Handles the Outcome<T>, whichever it is.
  template <typename Handler>
  auto on_settled(Handler handler) const {
    using Result = std::invoke_result_t<Handler&, Outcome<T>>;
    return chain<Result>([handler = std::move(handler)](Outcome<T>&& outcome, auto& next) mutable {
      next.settle_with([&] { return handler(std::move(outcome)); });
    });
  }

  /// Asks the work behind a pending promise to stop. When it has, the promise rejects with
  /// Cancelled. Work that another promise also waits for goes on. A result that comes all the same
  /// is delivered.
  void cancel() const {
    if (state_) state_->cancel();
  }

  /// Says that nobody is meant to wait for this promise. The work goes on, and if it fails, the
  /// error is reported as unobserved.
  void detach() const {}

  bool pending() const { return state_ && state_->pending(); }

 private:
  friend detail::Ref<detail::State<T>> detail::state_of<T>(Promise promise);

  void require_usable() const {
    if (!state_) detail::refuse_empty_promise();
    state_->thread().require("a promise");
  }

  [[gnu::cold, gnu::noinline]] void mark_stray_cancellation() {
    if (!state_->would_cancel_a_bystander()) return;
    state_ = new detail::State<T>;
    state_->reject(detail::stray_cancellation());
  }

  template <typename Result, typename Step, typename Out = detail::Unwrapped<Result>>
  Promise<Out> chain(Step step) const {
    require_usable();
    detail::Ref<detail::State<Out>> next = new detail::Chained<T, Out, Step>(std::move(step));
    next->wait_for(state_);
    return Promise<Out>(std::move(next));
  }

  detail::Ref<detail::State<T>> state_;
};

template <typename T>
inline detail::Ref<detail::State<T>> detail::state_of(Promise<T> promise) {
  promise.require_usable();
  if (promise.state_->rejected()) promise.mark_stray_cancellation();
  return std::move(promise.state_);
}

/// What a Deferred stands for in the task dump: {"input on socket", 7}, or {"a mutex"}.
struct WaitReason {
  const char* text = "a Deferred";  ///< A string literal.
  int number = -1;

  std::string to_string() const { return number < 0 ? text : fmt::format("{} {}", text, number); }
};

/// The first outcome stands. If it is destroyed before any, its promise rejects with BrokenPromise.
/// On another thread it can only be moved, as into a `post` that brings it back.
template <typename T = void>
class Deferred {
 public:
  Deferred() = default;
  explicit Deferred(WaitReason reason) { state_->reason = reason; }
  Deferred(Deferred&&) noexcept = default;
  Deferred& operator=(Deferred other) noexcept {
    state_.swap(other.state_);
    return *this;
  }
  ~Deferred() {
    if (state_ && (!state_->thread().on_own_thread() || state_->pending())) abandon();
  }

  Promise<T> promise() const { return Promise<T>(state_); }
  /// False once it is settled or cancelled.
  bool pending() const { return state_ && state_->pending(); }

  void resolve(Value<T> value) {
    finish([&] { state_->fulfil(std::move(value)); });
  }
  void resolve()
    requires std::is_void_v<T>
  {
    resolve({});
  }
  /// `error` is an exception or an exception_ptr.
  void reject(const auto& error) { settle({std::nullopt, detail::as_exception_ptr(error)}); }
  void settle(Outcome<T> outcome) {
    finish([&] { state_->settle(std::move(outcome)); });
  }

  /// For work that stops at once. `stop` is called at most once, just after the promise has
  /// rejected with Cancelled, and is dropped when the promise settles in any other way.
  void on_cancel(Callback stop) {
    if (pending()) state_->stop = std::move(stop);
  }

  /// For work that takes time to stop. The promise stays pending after `ask_to_stop` is called.
  /// Settle it when the work has ended: with its result, or with Cancelled.
  void on_cancel_request(Callback ask_to_stop) {
    if (!pending()) return;
    state_->stop = std::move(ask_to_stop);
    state_->stops_slowly = true;
  }

  /// For a value that was taken from somewhere, such as a queue. If no waiter ever gets it, as
  /// when it comes second in a race, it is handed to `put_back`, which must not throw.
  void on_unclaimed(Function<void(Value<T>)> put_back) {
    if (pending()) state_->put_back = std::move(put_back);
  }

 private:
  struct State final : detail::State<T> {
    ~State() override {
      if (put_back && this->fulfilled() && !this->observed()) {
        put_back(std::move(*this->outcome().value));
      }
    }
    void handle_cancel() override {
      if (!stops_slowly) this->reject(cancellation());
      if (stop) std::exchange(stop, nullptr)();
    }
    bool value_matters() const override { return !std::is_void_v<T> && !put_back; }
    std::string describe() const override { return reason.to_string(); }

    Callback stop;
    Function<void(Value<T>)> put_back;
    WaitReason reason;
    bool stops_slowly = false;
  };

  template <typename Settle>
  void finish(Settle settle_state) {
    if (state_) state_->thread().require("a promise");
    if (!pending()) return;
    const Callback unused = std::move(state_->stop);  // It goes last, as it may own this Deferred.
    settle_state();
  }

  [[gnu::cold]] void abandon() {
    if (!state_->thread().on_own_thread()) send_home();
    if (!pending()) return;
    const Loop* const loop = Loop::existing();
    if (!state_->shared() || (loop != nullptr && loop->closing())) state_->mark_observed();
    const Callback unused = std::move(state_->stop);
    state_->reject(std::make_exception_ptr(BrokenPromise()));
  }

  /// A destructor cannot refuse, so it leaves its work to the promise's own thread.
  void send_home() {
    if (const auto mailbox = state_->thread().owners_mailbox()) {
      mailbox->post([state = std::move(state_)] {
        state->reject(std::make_exception_ptr(std::logic_error(
            "a Deferred was destroyed on another thread: settle it on its own, through post()")));
      });
    }
  }

  detail::Ref<State> state_ = new State;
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
    detail::state_of(promise)->reject(std::current_exception());
  }
  return promise;
}

template <typename T>
Promise<T> resolved(T value) {
  return Promise<T>(new detail::State<T>(std::move(value)));
}

inline Promise<> resolved() { return Promise<>(detail::FulfilledVoid::get()); }

/// A resolved promise of something that was taken from a queue; see `Deferred::on_unclaimed`.
template <typename T, typename PutBack>
Promise<T> resolved(T value, PutBack put_back) {
  struct Taken final : detail::State<T> {
    Taken(T&& taken, PutBack&& function)
        : detail::State<T>(std::move(taken)), put_back(std::move(function)) {}
    ~Taken() override {
      if (!this->observed()) put_back(std::move(*this->outcome().value));
    }
    bool value_matters() const override { return false; }
    PutBack put_back;
  };
  return Promise<T>(new Taken(std::move(value), std::move(put_back)));
}

/// `error` is an exception or an exception_ptr.
template <typename T = void>
Promise<T> rejected(const auto& error) {
  detail::Ref<detail::State<T>> state = new detail::State<T>;
  state->reject(detail::as_exception_ptr(error));
  return Promise<T>(std::move(state));
}

}  // namespace fibloop
