// Fiber: values, exceptions, nesting, destruction and stacks.

#include <fibloop/coro/fiber.hpp>

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <memory>
#include <string>
#include <thread>
#include <vector>

#include <gmock/gmock.h>

namespace fiber_test {
namespace {

using fibloop::Stack;
using Fiber = fibloop::Fiber<>;
using Counter = fibloop::Fiber<int, int>;
using testing::StrEq;
using testing::ThrowsMessage;

int suspend_at_depth(int depth, int value) {
  return depth == 0 ? Counter::suspend(value) : suspend_at_depth(depth - 1, value);
}

TEST(Fiber, TradesValuesWithItsResumerFromAnyDepth) {
  Counter fiber([] { Counter::suspend(2 * suspend_at_depth(100, 1)); });
  EXPECT_EQ(fiber.start(), 1);
  Counter moved = std::move(fiber);
  EXPECT_EQ(moved.resume(21), 42);
  EXPECT_EQ(moved.resume(), std::nullopt);
}

TEST(Fiber, ReportsItsState) {
  std::optional<Fiber> fiber;
  const auto state = [&] {
    return std::string(fiber->is_started() ? "started" : "new") +
           (fiber->is_running() ? " running" : "") + (fiber->is_suspended() ? " suspended" : "") +
           (fiber->is_terminated() ? " terminated" : "");
  };
  std::string inside;
  fiber.emplace([&] {
    inside = state();
    Fiber::suspend();
  });
  EXPECT_EQ(state(), "new");
  fiber->start();
  EXPECT_EQ(inside, "started running");
  EXPECT_EQ(state(), "started suspended");
  fiber->resume();
  EXPECT_EQ(state(), "started terminated");
}

TEST(Fiber, MisuseThrows) {
  EXPECT_THROW(Fiber::suspend(), std::logic_error);
  EXPECT_THROW(Counter([] { Fiber::suspend(); }).start(), std::logic_error);

  std::optional<Fiber> fiber;
  fiber.emplace([&] { EXPECT_THROW(fiber->resume(), std::logic_error); });
  EXPECT_THROW(fiber->resume(), std::logic_error);
  fiber->start();
  EXPECT_THROW(fiber->start(), std::logic_error);
  EXPECT_THROW(fiber->resume(), std::logic_error);
}

TEST(Fiber, ExceptionsTravelInAndOut) {
  Fiber fiber([] {
    try {
      Fiber::suspend();
    } catch (const std::range_error& error) {
      throw std::runtime_error(std::string(error.what()) + " and out");
    }
  });
  fiber.start();
  EXPECT_THAT([&] { fiber.throw_in(std::make_exception_ptr(std::range_error("in"))); },
              ThrowsMessage<std::runtime_error>(StrEq("in and out")));
  EXPECT_TRUE(fiber.is_terminated());
}

Fiber suspends_while_handling(const char* message) {
  return Fiber([message] {
    try {
      throw std::runtime_error(message);
    } catch (const std::runtime_error&) {
      Fiber::suspend();
      throw;
    }
  });
}

TEST(Fiber, TwoThatSuspendInCatchBlocksKeepTheirOwnExceptions) {
  Fiber first = suspends_while_handling("first");
  Fiber second = suspends_while_handling("second");
  first.start();
  second.start();
  EXPECT_FALSE(std::current_exception());
  EXPECT_THAT([&] { first.resume(); }, ThrowsMessage<std::runtime_error>(StrEq("first")));
  EXPECT_THAT([&] { second.resume(); }, ThrowsMessage<std::runtime_error>(StrEq("second")));
}

TEST(Fiber, SuspendingDuringUnwindingIsInvisibleToTheResumer) {
  struct Pauses {
    ~Pauses() { Counter::suspend(std::uncaught_exceptions()); }
  };
  Counter fiber([] {
    const Pauses pauses;
    throw std::range_error("unwinding");
  });
  EXPECT_EQ(fiber.start(), 1);
  EXPECT_EQ(std::uncaught_exceptions(), 0);
  EXPECT_THROW(fiber.resume(), std::range_error);
}

TEST(Fiber, ANestedOneSuspendsToTheFiberThatResumedIt) {
  Counter outer([] {
    Counter inner([] { Counter::suspend(Counter::suspend(1) + 1); });
    const int sent = Counter::suspend(10 * *inner.start());
    Counter::suspend(10 * *inner.resume(sent));
  });
  EXPECT_EQ(outer.start(), 10);
  EXPECT_EQ(outer.resume(4), 50);
}

TEST(Fiber, DestroyingASuspendedOneUnwindsItAndThoseThatItOwns) {
  const auto resource = std::make_shared<int>();
  bool went_on = false;
  {
    Fiber outer([&] {
      Fiber inner([held = resource] { Fiber::suspend(); });
      Fiber handling = suspends_while_handling("never rethrown");
      inner.start();
      handling.start();
      Fiber::suspend();
      went_on = true;
    });
    outer.start();
    EXPECT_EQ(resource.use_count(), 2);
  }
  EXPECT_EQ(resource.use_count(), 1);
  EXPECT_FALSE(went_on);
}

TEST(Fiber, OneThatSwallowsItsDestructionCannotSuspendAgain) {
  int refusals = 0;
  Fiber([&] {
    for (int attempt = 0; attempt < 3; ++attempt) {
      try {
        Fiber::suspend();
      } catch (const fibloop::FiberDestroyed&) {
        ++refusals;
      }
    }
  }).start();
  EXPECT_EQ(refusals, 3);
}

TEST(Fiber, ReleasesItsFunctionOnEndingOrIfNeverStarted) {
  const auto resource = std::make_shared<int>();
  Fiber ended([resource] {});
  ended.start();
  {
    const Fiber unused([resource] { FAIL() << "it was never started"; });
  }
  EXPECT_EQ(resource.use_count(), 1);
}

// Under AddressSanitizer, this fails if a reused stack keeps the poison of its last owner.
TEST(Fiber, AThousandInterleavedKeepTheirLocalsOnFreshAndReusedStacks) {
  const auto run_crowd = [] {
    std::vector<Counter> fibers;
    for (int id = 0; id < 1000; ++id) {
      fibers.emplace_back([id] {
        std::array<int, 500> locals{};
        locals.fill(id);
        Counter::suspend(locals.at(suspend_at_depth(id % 7, 0)));
      });
      fibers.back().start();
    }
    for (int id = 0; id < 1000; ++id) EXPECT_EQ(fibers[id].resume(id % 500), id);
  };
  run_crowd();
  run_crowd();
  std::thread(run_crowd).join();
}

TEST(FiberDeathTest, DestroyingARunningOneAbortsWithTheReason) {
  std::optional<Fiber> fiber;
  fiber.emplace([&] { fiber.reset(); });
  EXPECT_DEATH(fiber->start(), "cannot destroy a fiber that is running");
}

#ifndef FIBLOOP_SANITIZED  // A sanitizer needs new mappings of its own.
/// Takes stacks while the kernel gives no more memory, and prints the error.
void run_out_of_stacks() {
  std::vector<Stack> stacks;
  stacks.reserve(1000);
  const rlimit none{};
  ::setrlimit(RLIMIT_AS, &none);
  try {
    while (stacks.size() < stacks.capacity()) stacks.emplace_back();
  } catch (const std::system_error& error) {
    std::fputs(error.what(), stderr);
  }
  ::_exit(0);
}

TEST(FiberDeathTest, AStackThatTheKernelRefusesIsAnErrorThatSaysSo) {
  EXPECT_EXIT(run_out_of_stacks(), testing::ExitedWithCode(0), "map a fiber's stack");
}
#endif

/// Overflows a fiber's stack, and exits with 0 only if the fault lies in the page just below it.
void overflow_a_fiber() {
  static std::byte* bottom = Stack().bottom();  // The next fiber reuses this stack.
  static std::array<char, 1 << 17> handler_stack;
  const stack_t alternate{.ss_sp = handler_stack.data(), .ss_size = handler_stack.size()};
  ::sigaltstack(&alternate, nullptr);

  struct sigaction action{};
  action.sa_flags = SA_SIGINFO | SA_ONSTACK;
  action.sa_sigaction = [](int, siginfo_t* fault, void*) {
    const auto below = bottom - static_cast<std::byte*>(fault->si_addr);
    ::_exit(below > 0 && below <= ::getpagesize() ? 0 : 1);
  };
  ::sigaction(SIGSEGV, &action, nullptr);

  // One frame that is larger than the stack, and so could step over the guard.
  Fiber([] {
    std::array<volatile char, 2 * Stack::default_size> huge;
    huge[0] = 1;
  }).start();
}

TEST(FiberDeathTest, AStackOverflowHitsTheGuardPage) {
  EXPECT_EXIT(overflow_a_fiber(), testing::ExitedWithCode(0), "");
}

/// Has every madvise succeed and do nothing, as it already does under qemu-user.
void ignore_all_advice() {
  std::array<sock_filter, 4> rules{{
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_madvise, 0, 1),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO),  // With an errno of 0.
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
  }};
  const sock_fprog filter{.len = rules.size(), .filter = rules.data()};
  ::prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
  ::prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter);
  constexpr int no_such_advice = -1;
  if (::madvise(nullptr, 0, no_such_advice) != 0) ::_exit(2);
}

TEST(FiberDeathTest, AStackHasItsGuardEvenIfTheKernelOnlyPretendsToTakeAdvice) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");  // A new process, which has had no stack yet.
  EXPECT_EXIT((ignore_all_advice(), overflow_a_fiber()), testing::ExitedWithCode(0), "");
}

}  // namespace
}  // namespace fiber_test
