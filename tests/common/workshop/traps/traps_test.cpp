// Each program of the traps page shows its symptom, and its fix removes it.

#include <csignal>

#include <gmock/gmock.h>

#include <fibbench/driver/process.hpp>

namespace {

using testing::AnyOf;
using testing::HasSubstr;
using testing::MatchesRegex;

struct Outcome {
  std::optional<int> code;
  std::string text;
};

Outcome run_trap(const std::string& name, const std::string& option = "") {
  // AddressSanitizer would otherwise turn the signal into a report of its own.
  const bench::Process trap(
      {.command = {"env", "ASAN_OPTIONS=handle_segv=0", FIBLOOP_BIN_DIR "/trap_" + name, option}});
  const std::optional<int> code = trap.wait(std::chrono::seconds(30));
  return {code, trap.output() + trap.errors()};
}

TEST(Traps, AReferenceParameterServesTheWrongSocketAndACopyDoesNot) {
  EXPECT_THAT(run_trap("dangling_reference").text,
              AnyOf("serving socket 6\nserving socket 6\nserving socket 6\n",
                    HasSubstr("AddressSanitizer: stack-use-after-scope")));
  const Outcome fixed = run_trap("dangling_reference", "--fixed");
  EXPECT_EQ(fixed.code, 0);
  EXPECT_EQ(fixed.text, "serving socket 4\nserving socket 5\nserving socket 6\n");
}

TEST(Traps, ALargeLocalCrashesOnlyTheFiberAndAVectorDoesNot) {
  const Outcome broken = run_trap("stack_overflow");
  EXPECT_EQ(broken.code, 128 + SIGSEGV);
  EXPECT_THAT(broken.text,
              MatchesRegex("on the main stack:\n  used 1048576 bytes\nin a fiber:\n"
                           "stack overflow in task 1, started at .*stack_overflow.cpp:27: .*"));
  const Outcome fixed = run_trap("stack_overflow", "--fixed");
  EXPECT_EQ(fixed.code, 0);
  EXPECT_THAT(fixed.text, HasSubstr("in a fiber:\n  used 1048576 bytes\n"));
}

TEST(Traps, WritingToAClosedPeerKillsUnlessTheSignalIsDeclined) {
  const Outcome broken = run_trap("sigpipe");
  EXPECT_EQ(broken.code, 128 + SIGPIPE);
  EXPECT_EQ(broken.text, "replying to a client that has left\n");
  const Outcome fixed = run_trap("sigpipe", "--fixed");
  EXPECT_EQ(fixed.code, 0);
  EXPECT_THAT(fixed.text, HasSubstr("send failed: Broken pipe\nstill serving the others\n"));
}

TEST(Traps, OneWriteSilentlyLosesBytesAndALoopDoesNot) {
  const Outcome broken = run_trap("short_write");
  EXPECT_EQ(broken.code, 0);
  EXPECT_THAT(broken.text, MatchesRegex(".* got [1-7]?[0-9]{4,6} of 8000000 bytes\n"));
  EXPECT_THAT(run_trap("short_write", "--fixed").text, HasSubstr("got 8000000 of 8000000 bytes"));
}

}  // namespace
