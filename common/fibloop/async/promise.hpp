// Promise: a result that may not be there yet. Deferred: the other end, which supplies it.
#pragma once

#include <concepts>

#include <fibloop/async/detail/chain.hpp>

namespace fibloop {

namespace detail {

inline std::exception_ptr as_exception_ptr(std::exception_ptr error) { return error; }
inline std::exception_ptr as_exception_ptr(Cancelled /*request*/) { return cancellation(); }
std::exception_ptr as_exception_ptr(const std::derived_from<std::exception> auto& error) {
  return std::make_exception_ptr(error);
}

/// Whether `source` was cancelled by other code, while the running task that is about to wait for
/// it was not. See `stray_cancellation`.
[[gnu::cold]] bool is_stray_cancellation(const StateBase& source);

template <typename T>
constexpr bool is_item<Promise<T>> = false;

/// Begins it now. In a task that has a cancellation pending, it begins when the task pauses: if the
/// task awaits it, the cancellation then gets there first.
void begin_operation(StateBase& operation);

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

  // `other` may be an Operation, which begins here.
  Promise(const Promise& other) : state_(other.state_) { begin(); }
  Promise(Promise&& other) noexcept : state_(std::move(other.state_)) { begin(); }
  Promise& operator=(Promise other) noexcept {
    state_.swap(other.state_);
    return *this;
  }

  /// Handles the value. An error passes on.
  template <typename Handler>
  auto then(Handler handler) const {
    return begun(detail::then(state(), std::move(handler)));
  }

  /// Handles an error of type `Error`, and supplies a T in its place. Anything else passes on.
  template <typename Error = std::exception, typename Handler>
  Promise<T> catch_error(Handler handler) const {
    return begun(detail::catch_error<Error>(state(), std::move(handler)));
  }

  /// Runs on either outcome and keeps it, unless the handler fails. A promise from it is waited
  /// for.
  template <typename Handler>
  Promise<T> finally(Handler handler) const {
    return begun(detail::finally(state(), std::move(handler)));
  }

  /// Handles the Outcome<T>, whichever it is.
  template <typename Handler>
  auto on_settled(Handler handler) const {
    return begun(detail::on_settled(state(), std::move(handler)));
  }

  /// Calls the handler with nothing, and leaves the outcome in this promise, for `result`.
  template <typename Handler>
  auto when_settled(Handler handler) const {
    return begun(detail::when_settled(state(), std::move(handler)));
  }

  /// Takes the value of a promise that has settled, or throws its error. It leaves it empty.
  T result() && {
    if (pending()) throw std::logic_error("a pending promise has no result: await it");
    return detail::state_of(std::move(*this))->take_value();
  }

  /// Asks the work behind a pending promise to stop. When it has, the promise rejects with
  /// Cancelled. Work that another promise also waits for goes on. A result that comes all the same
  /// is delivered.
  void cancel() const {
    if (state_) state_->cancel();
  }

  /// Says that nobody is meant to wait for this promise. The work goes on, and if it fails, the
  /// error is reported as unobserved.
  void detach() const { begin(); }

  bool pending() const {
    begin();
    return state_ && state_->pending();
  }

 protected:
  const detail::Ref<detail::State<T>>& state() const {
    if (!state_) detail::refuse_empty_promise();
    state_->thread().require("a promise");
    return state_;
  }

 private:
  friend class Operation<T>;
  template <detail::IsPromise Input>
  friend detail::Ref<detail::State<detail::Unwrapped<Input>>> detail::state_of(Input&& promise);

  void begin() const {
    if (state_ && state_->thread().on_own_thread() && !state_->begun())
      detail::begin_operation(*state_);
  }

  template <typename Out>
  static Promise<Out> begun(detail::Ref<detail::State<Out>> link) {
    link->begin();
    return Promise<Out>(std::move(link));
  }

  detail::Ref<detail::State<T>> state_;
};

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

 private:
  struct State final : detail::State<T> {
    void handle_cancel() override {
      if (!stops_slowly) this->reject(cancellation());
      if (stop) std::exchange(stop, nullptr)();
    }
    std::string describe() const override { return reason.to_string(); }

    Callback stop;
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
    state_->mark_observed();  // BrokenPromise matters only to a waiter, which reports it.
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
  detail::Ref<detail::State<T>> state = new detail::State<T>;
  state->fulfil(std::move(value));
  return Promise<T>(std::move(state));
}

inline Promise<> resolved() {
  detail::Ref<detail::State<void>> state = new detail::State<void>;
  state->fulfil({});
  return Promise<>(std::move(state));
}

/// `error` is an exception or an exception_ptr.
template <typename T = void>
Promise<T> rejected(const auto& error) {
  detail::Ref<detail::State<T>> state = new detail::State<T>;
  state->reject(detail::as_exception_ptr(error));
  return Promise<T>(std::move(state));
}

template <detail::IsPromise Input>
inline detail::Ref<detail::State<detail::Unwrapped<Input>>> detail::state_of(Input&& promise) {
  if (promise.state()->rejected() && is_stray_cancellation(*promise.state_)) [[unlikely]]
    return rejected<Unwrapped<Input>>(stray_cancellation()).state_;
  return std::forward<Input>(promise).state_;
}

}  // namespace fibloop
