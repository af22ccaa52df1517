// Fails any test during which its program, or a child that has ended, took too much memory. It is
// part of every test program, so a test that passes a limit also shows that the limit holds.

#include <sys/resource.h>

#include <algorithm>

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

class MemoryCap final : public testing::EmptyTestEventListener {
  void OnTestEnd(const testing::TestInfo& /*test*/) override {
    const long peak = peak_in_mebibytes();
    if (peak <= allowed_) return;
    ADD_FAILURE() << "a process took " << peak << " MiB, and the cap is " << cap_in_mebibytes;
    allowed_ = peak;  // A peak never falls, and later tests are not to blame for it.
  }

  long allowed_ = cap_in_mebibytes;
};

[[maybe_unused]] const bool installed = [] {
  testing::UnitTest::GetInstance()->listeners().Append(std::make_unique<MemoryCap>().release());
  return true;
}();

}  // namespace
