// The generator lessons of `stage2_generators --demo`.

#include <gtest/gtest.h>

#include <support/observe.hpp>

namespace {

TEST(Demo, PrintsTheSixLessonsAndExits_stage2) {
  const bench::Process demo({.command = {FIBLOOP_BIN_DIR "/stage2_generators", "--demo"}});
  EXPECT_EQ(demo.wait(support::patience), 0);
  EXPECT_EQ(demo.output(),
            "1. A countdown in a for loop\n3\n2\n1\n\n"
            "2. Stepping by hand\n3\n2\n1\n\n"
            "3. Sending a value in\nreceived: hello\nreceived: again\n\n"
            "4. Throwing an exception in\ncaught: the line went dead\nreceived: still here\n\n"
            "5. Delegation with a return value\n2\n1\nlaunch returned: lift-off\n\n"
            "6. Three countdowns taking turns\na: 3\nb: 2\nc: 4\na: 2\nb: 1\nb is done\n"
            "c: 3\na: 1\na is done\nc: 2\nc: 1\nc is done\n");
}

}  // namespace
