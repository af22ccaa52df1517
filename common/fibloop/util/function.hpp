// A std::function for callables that can only be moved, such as a lambda that owns a socket.
// It stands in for C++23's std::move_only_function.
#pragma once

#include <array>
#include <cstddef>
#include <functional>
#include <memory>
#include <new>
#include <type_traits>
#include <utility>

#include <fibloop/util/block_cache.hpp>

namespace fibloop {

template <typename Signature>
class Function;

/// A callable of up to two words, such as a lambda with two references, needs no allocation.
template <typename Result, typename... Args>
class Function<Result(Args...)> {
 public:
  Function() = default;
  Function(std::nullptr_t) {}

  template <typename Callable>
    requires(!std::is_same_v<Callable, Function> &&
             std::is_invocable_r_v<Result, Callable&, Args...>)
  Function(Callable callable) {
    if constexpr (fits_in_place<Callable>) {
      std::construct_at(reinterpret_cast<Callable*>(storage_.data()), std::move(callable));
    } else {
      std::construct_at(reinterpret_cast<Box<Callable>**>(storage_.data()),
                        new Box<Callable>(std::move(callable)));
    }
    operations_ = &operations_for<Callable>;
  }

  Function(Function&& other) noexcept
      : storage_(other.storage_), operations_(std::exchange(other.operations_, nullptr)) {}
  Function& operator=(Function other) noexcept {
    std::swap(storage_, other.storage_);
    std::swap(operations_, other.operations_);
    return *this;
  }
  ~Function() {
    if (operations_ && operations_->destroy) operations_->destroy(storage_);
  }

  explicit operator bool() const { return operations_ != nullptr; }

  /// The callable if it is of that type, and otherwise null.
  template <typename Callable>
  Callable* target() {
    return operations_ == &operations_for<Callable> ? find<Callable>(storage_) : nullptr;
  }

  /// Throws std::bad_function_call if empty.
  Result operator()(Args... args) {
    if (!operations_) throw std::bad_function_call();
    return operations_->call(storage_, std::forward<Args>(args)...);
  }

 private:
  using Storage = std::array<std::byte, 2 * sizeof(void*)>;
  struct Operations {
    Result (*call)(Storage&, Args&&...);
    void (*destroy)(Storage&);
  };

  /// Holds a callable that does not fit in place. The storage then points to it.
  template <typename Callable>
  struct Box : detail::Recycled {
    explicit Box(Callable&& content) : callable(std::move(content)) {}
    Callable callable;
  };

  // Either way the storage holds plain bytes, so moving a Function just copies them.
  template <typename Callable>
  static constexpr bool fits_in_place =
      sizeof(Callable) <= sizeof(Storage) && alignof(Callable) <= alignof(void*) &&
      std::is_trivially_copy_constructible_v<Callable> &&
      std::is_trivially_destructible_v<Callable>;

  template <typename Callable>
  static Box<Callable>* box_in(Storage& storage) {
    return *std::launder(reinterpret_cast<Box<Callable>**>(storage.data()));
  }

  template <typename Callable>
  static Callable* find(Storage& storage) {
    if constexpr (fits_in_place<Callable>) {
      return std::launder(reinterpret_cast<Callable*>(storage.data()));
    } else {
      return std::addressof(box_in<Callable>(storage)->callable);
    }
  }

  template <typename Callable>
  static Result call(Storage& storage, Args&&... args) {
    return static_cast<Result>((*find<Callable>(storage))(std::forward<Args>(args)...));
  }

  template <typename Callable>
  static void destroy(Storage& storage) {
    delete box_in<Callable>(storage);
  }

  template <typename Callable>
  static constexpr Operations operations_for{call<Callable>,
                                             fits_in_place<Callable> ? nullptr : destroy<Callable>};

  alignas(void*) Storage storage_{};
  const Operations* operations_ = nullptr;
};

}  // namespace fibloop
