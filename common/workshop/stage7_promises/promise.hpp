// A Promise is a result that may not be there yet. Its Deferred is the end that supplies it.
#pragma once

#include <variant>

#include "loop.hpp"

/// What a Deferred and its promises share. It is settled once it has a value or an error.
template <typename T>
struct State {
  std::optional<T> value;
  std::exception_ptr error;
  std::vector<Callback> waiters;
};

template <typename T = std::monostate>
class Deferred;

template <typename T = std::monostate>
class Promise {
 public:
  explicit Promise(std::shared_ptr<State<T>> state) : state_(std::move(state)) {}
  bool pending() const { return !state_->value && !state_->error; }

  /// The value of a settled promise. If it has an error, that is thrown.
  T result() const {
    if (state_->error) std::rethrow_exception(state_->error);
    return state_->value.value();
  }

  /// Calls back once it is settled: always from the loop, and never from inside this call.
  void on_settled(Callback callback) const {
    if (pending()) return state_->waiters.push_back(std::move(callback));
    Loop::current().defer(std::move(callback));
  }

  /// Promises what `handler` makes of the value. An error skips the handler, and is passed on.
  auto then(auto handler) const {
    const Deferred<decltype(handler(result()))> next;
    on_settled([*this, handler, next] {
      try {
        next.resolve(handler(result()));
      } catch (...) {
        next.reject(std::current_exception());
      }
    });
    return next.promise();
  }

 private:
  std::shared_ptr<State<T>> state_;
};

/// The first call of `resolve` or `reject` settles the promise, and later ones do nothing.
template <typename T>
class Deferred {
 public:
  Promise<T> promise() const { return Promise<T>(state_); }
  void resolve(T value = {}) const { settle(std::move(value), nullptr); }
  void reject(std::exception_ptr error) const { settle(std::nullopt, std::move(error)); }

 private:
  void settle(std::optional<T> value, std::exception_ptr error) const {
    if (!promise().pending()) return;
    trace::note("{} a promise", error ? "rejects" : "resolves");
    state_->value = std::move(value);
    state_->error = std::move(error);
    for (Callback& waiter : std::exchange(state_->waiters, {})) Loop::current().defer(waiter);
  }

  std::shared_ptr<State<T>> state_ = std::make_shared<State<T>>();
};
