// Runs the programs of first_drafts.cpp from a shell, in the surroundings that they get there.

#include <unistd.h>

#include <csignal>

#include <fmt/format.h>
#include <gmock/gmock.h>

#include <common/fibloop/programs/is_running.hpp>
#include <fibloop/os/socket.hpp>
#include <support/observe.hpp>

namespace {

using testing::AllOf;
using testing::ContainsRegex;
using testing::HasSubstr;

const std::string drafts = FIBLOOP_BIN_DIR "/first_drafts";

class Programs : public testing::Test {
 protected:
  /// In the script, `draft` is the program and "$file" a path that is free.
  void shell(const std::string& script) {
    const bench::Process process(
        {{"bash", "-c", R"(set -o pipefail; file=$1; draft() { "$0" "$@"; }; )" + script, drafts,
          file}});
    code = process.wait(support::patience);
    output = process.output();
    errors = process.errors();
  }

  support::TemporaryFolder folder;
  std::string file = folder / "file";
  std::optional<int> code;
  std::string output;
  std::string errors;
};

// A process that ends on a fiber's stack hides its real stack from the leak checker.
const std::string no_leak_check = "export ASAN_OPTIONS=detect_leaks=0; ";

TEST_F(Programs, QueuedOutputReachesASlowReaderOrItsLossFailsTheProgram) {
  for (const std::string name :
       {"write", "write-in-run", "write-from-a-stream", "write-on-own-loop"}) {
    SCOPED_TRACE(name);
    shell("draft " + name + " | (sleep 0.2; wc -c)");
    EXPECT_EQ(std::tie(code, output, errors), std::tuple(0, "100000\n", ""));

    shell("draft " + name + " >/dev/full");
    EXPECT_THAT(code, testing::AnyOf(1, 2));
    EXPECT_THAT(errors, HasSubstr("No space left"));

    shell("draft " + name + " | sleep 0.2");
    EXPECT_THAT(code, testing::AnyOf(1, 2));
    EXPECT_THAT(errors, HasSubstr("Broken pipe"));
  }
}

TEST_F(Programs, AMountedFileIsWrittenInPlaceAndKeepsItsContentIfThereIsNoRoom) {
  shell("unshare --map-root-user --mount true");
  if (code != 0) GTEST_SKIP() << "this machine allows no user namespaces";
  shell(R"(export -f draft; export file; unshare --map-root-user --mount bash -c '
    touch "$file" "$file.outside" && mount --bind "$file.outside" "$file" || exit
    for text in short "somewhat longer" less; do echo $text | draft save-input "$file"; cat "$file.outside"; done
    seq 1000 | (ulimit -f 1; draft save-input "$file"); cat "$file.outside"' "$0")");
  EXPECT_EQ(output, "short\nsomewhat longer\nless\nless\n");
  EXPECT_THAT(errors, HasSubstr("File too large"));
}

TEST_F(Programs, ASendThatHasBegunGoesOutWholeAndOnlyOnce) {
  for (const std::string name : {"fork-in-mid-send", "end-in-mid-write"}) {
    shell(fmt::format("{}draft {} | (sleep 0.2; wc -c)", no_leak_check, name));
    EXPECT_EQ(std::tie(code, output, errors), std::tuple(0, "1000000\n", "")) << name;
  }
}

TEST_F(Programs, APipesReaderGetsAnErrorIfTheProgramExitsOrIsKilled) {
  namespace os = fibloop::os;
  os::Socket listener = os::Socket::listen(os::Address::parse("0"), 1);
  for (const std::string name : {"exit-in-mid-pipe", "die-in-mid-pipe"}) {
    shell(fmt::format("{}draft {} {}", no_leak_check, name, listener.local_address().to_string()));
    EXPECT_THROW(listener.try_accept().value().read(), std::system_error) << name;
  }
}

TEST_F(Programs, ANamedPipeAsStandardInputEndsWhenItsWriterHasLeft) {
  shell(R"(mkfifo "$file"; : >"$file" & exec <"$file"; wait; draft read-to-the-end)");
  EXPECT_EQ(std::tie(code, output), std::tuple(0, "0 bytes\n"));
}

TEST_F(Programs, FileWritesThatAreQueuedAtExitAreFinishedOrReported) {
  shell(R"(draft queue-file-writes "$file" && cat "$file")");
  EXPECT_EQ(output, "last");
  shell(R"(draft queue-file-writes "$file/below")");
  EXPECT_EQ(support::occurrences(errors, "Not a directory"), 3) << errors;
}

TEST_F(Programs, ExitInATaskExitsWithItsCodeAndLosesNothing) {
  for (const std::string name : {"exit", "exit-in-run"}) {
    shell(fmt::format(R"({}rm -f "$file"; draft {} "$file" | (sleep 0.2; wc -c))", no_leak_check,
                      name));
    EXPECT_EQ(std::tie(code, output, errors), std::tuple(3, "100000\n", "")) << name;
    EXPECT_EQ(support::read_file(file), "saved");
  }
}

TEST_F(Programs, AFiberThatIsLeftWaitingUnwindsWhileMainsLocalsAreAlive) {
  shell("draft leave-a-fiber");
  EXPECT_EQ(std::tie(code, output), std::tuple(0, "unwound with 100 bytes\nrun returned\n"));
}

TEST_F(Programs, AFailureThatNobodySawNamesItsTaskAndMakesRunThrow) {
  shell("draft fail-unseen");
  EXPECT_THAT(errors, ContainsRegex(R"(\(uploader\), started at .*first_drafts.cpp:[0-9]+: oops)"
                                    "\nmain caught: oops"));
}

TEST_F(Programs, TheSiblingsOfAFailureThatWasCaughtAreLoggedAndOver) {
  shell("draft fail-three-times");
  EXPECT_EQ(std::tie(code, output), std::tuple(0, "caught: backend down\n"));
  EXPECT_THAT(errors, testing::MatchesRegex(R"((error in task [0-9]+ \([bc]\)[^ ]* started at )"
                                            "[^ ]*: backend down\n){2}"));
}

TEST_F(Programs, AStaticListenerThatGetsRoomAsItsStreamClosesDoesNotHangTheExit) {
  shell("draft static-listener");
  EXPECT_EQ(std::tie(code, errors), std::tuple(0, ""));
}

TEST_F(Programs, TheDumpCanBeCalledFromGdb) {
  shell(R"(gdb -q -nx -batch -ex 'set breakpoint pending on' -ex 'break epoll_wait' -ex run )"
        R"(-ex 'call (void) fibloop_dump_tasks()' --args "$0" retry)");
  EXPECT_THAT(errors,
              ContainsRegex(R"(\(retrier\).* at [^ ]*first_drafts.cpp:[0-9]+ for a timer)"));
}

TEST_F(Programs, ARetryLoopShowsInTheDumpAndEndsOnCtrlC) {
  const bench::Process process({{drafts, "retry"}});
  process.wait_for_line("ready", support::patience);
  process.signal(SIGUSR1);
  EXPECT_TRUE(support::logs(process, "(retrier)"));
  process.signal(SIGINT);
  EXPECT_EQ(process.wait(support::patience), 0);
  EXPECT_THAT(process.errors(), ContainsRegex(R"(\(main\).* for one of .*retrier.*, signal 2)"));
}

TEST_F(Programs, ATimedOutReadOfASilentPipeLetsTheProgramEnd) {
  shell("draft read-briefly < <(exec sleep 60)");
  EXPECT_EQ(errors, "main caught: timed out\n");
}

TEST_F(Programs, AClosedStandardStreamIsAnErrorAndNotTheLoopsDescriptor) {
  for (const std::string script : {"draft read <&-", "draft write-in-run >&-"}) {
    shell(script);
    EXPECT_EQ(code, 2);
    EXPECT_THAT(errors, HasSubstr("Bad file descriptor"));
  }
}

TEST_F(Programs, WritingAFileToAClosedPipeIsAnErrorAndNoSigpipe) {
  shell("exec 3> >(true); wait $!; draft write-file /dev/stdout >&3");
  EXPECT_EQ(errors, "main caught: write /dev/stdout: Broken pipe\n");
}

TEST_F(Programs, WritingToDevStdoutAddsToALogAndDoesNotReplaceIt) {
  shell(R"({ echo before; draft write-file /dev/stdout; echo after; } >"$file"
           draft write-file /dev/fd/5 5>>"$file"; cat "$file")");
  EXPECT_EQ(output, "before\ntext\nafter\ntext\n");
}

TEST_F(Programs, AfterAForkEitherSideMayExitAndTheOtherStillHears) {
  for (const std::string name : {"child-exits", "parent-exits"}) {
    for (const std::string backend : {"epoll", "select"}) {
      shell(fmt::format("{}draft {} {} | cat", no_leak_check, name, backend));
      EXPECT_EQ(std::tie(code, output, errors), std::tuple(0, "queued heard", "")) << name;
    }
  }
}

TEST_F(Programs, ATerminalThatNobodyReadsDoesNotBlockTheLoop) {
  shell("draft terminal");
  EXPECT_EQ(output, "the loop goes on, pending: true, blocking: true\n");
}

TEST_F(Programs, AKillThatIsRefusedIsAnErrorAndDoesNotBlockTheLoop) {
  if (::geteuid() != 0) return SUCCEED() << "only root can have a child of another user";
  shell(no_leak_check + "draft refused-kill");
  EXPECT_THAT(output, ContainsRegex("Operation not permitted\nthe loop goes on"));
}

TEST_F(Programs, AChildAndWhatItStartedDieWithUs) {
  const bench::Process process({{drafts, "grandchild", file}});
  ASSERT_TRUE(support::eventually(
      [&] { return std::filesystem::exists(file) && support::read_file(file).ends_with('\n'); }));
  const int grandchild = std::stoi(support::read_file(file));
  ASSERT_TRUE(runtime_test::is_running(grandchild));
  process.signal(SIGINT);
  EXPECT_TRUE(support::eventually([&] { return !runtime_test::is_running(grandchild); }));
}

TEST_F(Programs, AStackOverflowNamesTheTaskAndItsRemediesWork) {
  shell("ulimit -c 0; draft recurse 0");
  EXPECT_NE(code, 0);
  EXPECT_THAT(errors, AllOf(ContainsRegex(R"(stack overflow in task [0-9]+ \(diver\), started at )"
                                          ".*first_drafts.cpp:[0-9]+: .* 256 KiB"),
                            HasSubstr("stack_size")));
  shell("draft recurse 67108864; draft recurse-on-a-roomy-loop");
  EXPECT_EQ(output, "4000\n4000\n");
#ifndef FIBLOOP_SANITIZED  // Its frames are several times as large.
  shell("draft match-400");
  EXPECT_EQ(output, "true\n");
#endif
}

TEST_F(Programs, ExitFinishesAStreamedFileAndAnAppend) {
  shell(no_leak_check + R"(draft exit-while-writing-files "$file" | cat && wc -c <"$file")");
  EXPECT_EQ(std::tie(code, output, errors), std::tuple(0, "appended\n1000000\n", ""));
}

TEST_F(Programs, AChildInheritsOurStreamsAndItsOutputFollowsOurs) {
  shell("echo input | draft inherit 'cat; echo oops >&2'");
  EXPECT_EQ(std::tie(code, output, errors), std::tuple(0, "before\ninput\n", "oops\n"));
}

TEST_F(Programs, AChildOnOurTerminalCanAskForAPasswordAndIsKilledWithoutATrace) {
  support::write_file(file, R"(stty -echo </dev/tty; read word </dev/tty; echo "got $word"
                               sleep 60 & echo "started $!"; kill -USR1 $PPID; wait)");
  shell(R"(echo secret | script -qec "'$0' inherit '. \"$file\"'; stty -a" /dev/null)");
  EXPECT_THAT(output, AllOf(HasSubstr("got secret"), HasSubstr(" echo ")));
  const int grandchild = std::stoi(output.substr(output.find("started ") + 8));
  EXPECT_TRUE(support::eventually([&] { return !runtime_test::is_running(grandchild); }));
}

}  // namespace
