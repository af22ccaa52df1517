// Exploration under GoogleTest.
#pragma once

#include <gtest/gtest.h>

#include <fibloop/testing/explore.hpp>

namespace support {

template <typename Test>
void explore_fully(const Test& test, int rounds = 5) {
  const std::size_t runs =
      fibloop::explore(test, {.rounds = rounds, .has_failed = testing::Test::HasFailure});
  EXPECT_GT(runs, rounds);  // Or nothing was ever cancelled.
  testing::Test::RecordProperty("runs", static_cast<int>(runs));
}

}  // namespace support
