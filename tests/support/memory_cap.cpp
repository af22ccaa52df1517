// Fails any test during which its program, or a child that has ended, took too much memory. It is
// part of every test program, so a test that passes a limit also shows that the limit holds.

#include <sys/resource.h>

#include <algorithm>
#include <string>
#include <utility>

#include <gtest/gtest.h>

namespace {

constexpr long cap_in_mebibytes = 512;

/// The most that any one of these processes has had resident so far.
long peak_in_mebibytes() {
  rusage self{};
  rusage children{};
  ::getrusage(RUSAGE_SELF, &self);
  ::getrusage(RUSAGE_CHILDREN, &children);
  return std::max(self.ru_maxrss, children.ru_maxrss) / 1024;
}

/// A test of a larger limit names its own cap: `RecordProperty("memory_cap", mebibytes)`.
long cap_of(const testing::TestResult& result) {
  for (int index = 0; index < result.test_property_count(); ++index) {
    const testing::TestProperty& property = result.GetTestProperty(index);
    if (std::string_view(property.key()) == "memory_cap") return std::stol(property.value());
  }
  return cap_in_mebibytes;
}

class MemoryCap final : public testing::EmptyTestEventListener {
  void OnTestEnd(const testing::TestInfo& test) override {
    const long peak = peak_in_mebibytes();
    const long cap = cap_of(*test.result());
    // A peak never falls, and later tests are not to blame for it.
    if (peak > std::exchange(earlier_peak_, peak) && peak > cap) {
      ADD_FAILURE() << "a process took " << peak << " MiB, and the cap is " << cap;
    }
  }

  long earlier_peak_ = 0;
};

[[maybe_unused]] const bool installed = [] {
  testing::UnitTest::GetInstance()->listeners().Append(new MemoryCap);
  return true;
}();

}  // namespace
