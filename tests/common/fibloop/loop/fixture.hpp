// A loop for each of the runtime's tests, and a log of what happened on it.
#pragma once

#include <unistd.h>

#include <string>
#include <vector>

#include <gmock/gmock.h>

#include <fibbench/driver/usage.hpp>
#include <fibloop/async.hpp>

namespace runtime_test {

using namespace fibloop;
using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

/// Its loop runs on a virtual clock. An error that nobody observes fails the test, unless the test
/// takes it out of `unobserved`.
class LoopTest : public testing::Test {
 protected:
  explicit LoopTest(std::string backend = "auto") : backend_(std::move(backend)) {
    on_unobserved_error([this](const auto& error) { unobserved.push_back(message_of(error)); });
    loop.emplace(LoopOptions{.backend = backend_, .clock = &clock});
  }
  ~LoopTest() override {
    loop.reset();
    on_unobserved_error(nullptr);
    EXPECT_THAT(unobserved, IsEmpty());
  }

  /// The virtual clock does not wait for the kernel or for other threads.
  void use_real_clock() { loop.emplace(LoopOptions{.backend = backend_}); }

  void note(std::string word) { log += (log.empty() ? "" : " ") + std::move(word); }
  auto noting(const char* word) {
    return [this, word] { note(word); };
  }

  void run_one_tick() {
    loop->defer([this] { loop->stop(); });
    loop->run();
  }

  std::string log;
  std::vector<std::string> unobserved;
  VirtualClock clock;
  std::optional<Loop> loop;

 private:
  std::string backend_;
};

/// Instantiate with `backends()` and `backend_name`.
class BackendTest : public testing::WithParamInterface<std::string>, public LoopTest {
 protected:
  BackendTest() : LoopTest(GetParam()) {}
};

inline auto backends() { return testing::ValuesIn(backend_names()); }
inline std::string backend_name(const testing::TestParamInfo<std::string>& info) {
  return info.param;
}

/// Awaits the promise, and returns its error's message.
template <typename T>
std::string error_of(Promise<T> promise) {
  return message_of(outcome_of([&] { await(std::move(promise)); }).error);
}

inline void fail_with(const char* message) { throw std::runtime_error(message); }

inline std::size_t open_descriptors() { return bench::open_descriptors(::getpid()); }

}  // namespace runtime_test
