// Operation: a promise whose work has not begun.
#pragma once

#include <fibloop/async/promise.hpp>

namespace fibloop {

/// A receive, a send, an accept or a lock that has not begun. So a race can choose among several,
/// and only one of them happens. It begins when it is awaited, or used as a Promise: stored in one,
/// detached, or asked whether it is `pending`. If it is dropped or cancelled first, it does
/// nothing.
///
/// The four methods below give an operation again, which wins a race as soon as this one happens.
template <typename T = void>
class [[nodiscard("an operation does nothing until it is awaited or detached"),
        gnu::warn_unused]] Operation : public Promise<T> {
 public:
  Operation() = default;
  explicit Operation(detail::Ref<detail::State<T>> state) : Promise<T>(std::move(state)) {}
  /// Lets work that has begun stand among operations, as in a vector for `race`.
  Operation(Promise<T> promise) : Promise<T>(std::move(promise.state_)) {}

  Operation(const Operation& other) : Promise<T>(other.state_) {}
  Operation(Operation&& other) noexcept : Promise<T>(std::move(other.state_)) {}
  Operation& operator=(Operation other) noexcept {
    this->state_.swap(other.state_);
    return *this;
  }

  template <typename Handler>
  auto then(Handler handler) const {
    return not_begun(detail::then(this->state(), std::move(handler)));
  }
  template <typename Error = std::exception, typename Handler>
  Operation catch_error(Handler handler) const {
    return not_begun(detail::catch_error<Error>(this->state(), std::move(handler)));
  }
  template <typename Handler>
  Operation finally(Handler handler) const {
    return not_begun(detail::finally(this->state(), std::move(handler)));
  }
  template <typename Handler>
  auto on_settled(Handler handler) const {
    return not_begun(detail::on_settled(this->state(), std::move(handler)));
  }

  /// Begins it. An item that it takes is discarded.
  void detach() const {
    if constexpr (detail::is_item<T>) return then([](T&& /*item*/) {}).detach();
    Promise<T>::detach();
  }

 private:
  template <typename Out>
  static Operation<Out> not_begun(detail::Ref<detail::State<Out>> link) {
    return Operation<Out>(std::move(link));
  }
};

}  // namespace fibloop
