// Function: calling, moving and releasing callables, small and large.

#include <fibloop/util/function.hpp>

#include <array>
#include <cstdint>
#include <memory>

#include <gtest/gtest.h>

namespace function_test {
namespace {

using fibloop::Function;

TEST(Function, AnEmptyOneIsFalseAndThrowsWhenCalled) {
  Function<void()> empty;
  EXPECT_FALSE(empty);
  EXPECT_THROW(empty(), std::bad_function_call);
}

TEST(Function, TakesMoveOnlyCallablesAndArguments) {
  Function<int(std::unique_ptr<int>)> add = [left = std::make_unique<int>(2)](auto right) {
    return *left + *right;
  };
  EXPECT_EQ(add(std::make_unique<int>(3)), 5);
}

TEST(Function, KeepsItsStateAcrossMovesWhateverItsSize) {
  Function<int()> small = [count = 0]() mutable { return ++count; };
  Function<int()> large = [counts = std::array<int, 32>{10}]() mutable { return ++counts[0]; };
  small();
  large();
  std::swap(small, large);
  EXPECT_EQ(large(), 2);
  EXPECT_EQ(small(), 12);
}

TEST(Function, ReleasesItsCallableWhenReplacedOrDestroyed) {
  const auto resource = std::make_shared<int>();
  {
    Function<void()> first = [resource] {};
    Function<void()> second = [resource] {};
    second = std::move(first);
    EXPECT_EQ(resource.use_count(), 2);
  }
  EXPECT_EQ(resource.use_count(), 1);
}

TEST(Function, AlignsACallableThatNeedsIt) {
  struct alignas(256) Aligned {
    std::uintptr_t operator()() { return reinterpret_cast<std::uintptr_t>(this); }
  };
  EXPECT_EQ(Function<std::uintptr_t()>(Aligned{})() % 256, 0);
}

}  // namespace
}  // namespace function_test
