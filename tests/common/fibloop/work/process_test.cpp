// Child processes.

#include <common/fibloop/loop/fixture.hpp>
#include <common/fibloop/programs/is_running.hpp>
#include <fibloop/io/async_socket.hpp>
#include <fibloop/work/child_process.hpp>
#include <support/observe.hpp>

namespace runtime_test {
namespace {

class Children : public LoopTest {
 protected:
  Children() { use_real_clock(); }
  static CommandResult run(std::vector<std::string> command, std::string input = "") {
    return await(run_command(std::move(command), std::move(input)));
  }
};

TEST_F(Children, NoShellReadsTheArguments) {
  EXPECT_EQ(run({"printf", "[%s]", "a b", "$HOME;*"}).output, "[a b][$HOME;*]");
}

TEST_F(Children, TextInBracesIsInputAndNoOption) {
  EXPECT_EQ(await(run_command({"cat"}, {"text"})).output, "text");
}

TEST_F(Children, AllThreeStreamsFlowAtOnceAndTheExitGivesTheCode) {
  const std::string bytes(1'000'000, 'x');
  const CommandResult result = run({"sh", "-c", "cat; echo oops >&2; exit 3"}, bytes);
  EXPECT_TRUE(result.output == bytes);
  EXPECT_EQ(result.errors, "oops\n");
  EXPECT_EQ(result.exit.code, 3);
}

TEST_F(Children, AKilledChildGivesItsSignalAndIsReaped) {
  std::optional<ChildProcess> child(std::in_place, std::vector<std::string>{"sleep", "60"});
  const pid_t id = child->id();
  EXPECT_THROW(await(timeout(child->exited(), 0s)), TimedOut);
  child->kill();
  EXPECT_EQ(await(child->exited()).signal, SIGTERM);
  child.reset();
  EXPECT_EQ(::kill(id, 0), -1);
}

TEST_F(Children, WhatAChildHasStartedCanBeKilledAfterTheChildsExit) {
  for (const bool destroys : {false, true}) {
    std::optional<ChildProcess> shell;
    shell.emplace(std::vector<std::string>{"sh", "-c", "sleep 60 & echo $!"});
    const int sleeper = std::stoi(AsyncSocket(shell->output()->detach()).read());
    await(shell->exited());
    ASSERT_TRUE(is_running(sleeper));
    destroys ? shell.reset() : shell->kill();
    EXPECT_TRUE(support::eventually([&] { return !is_running(sleeper); }));
  }
}

TEST_F(Children, GiveTheirCodeInAProgramThatBeganWithSigchldIgnored) {
  std::signal(SIGCHLD, SIG_IGN);
  EXPECT_EQ(run({"sh", "-c", "exit 3"}).exit.code, 3);
}

TEST_F(Children, WritingToAClosedInputIsAnErrorAndNoSigpipe) {
  ChildProcess child({"true"});
  await(child.exited());
  child.input()->on_error([this](const std::exception_ptr& error) { note(message_of(error)); });
  child.input()->write("hello");
  loop->run();
  EXPECT_THAT(log, HasSubstr("Broken pipe"));
}

TEST_F(Children, ACommandThatCannotRunIsCancelledOrFloodsLeavesNothingBehind) {
  const std::size_t before = open_descriptors();
  EXPECT_EQ(error_of(run_command({"/no/such"})), "run /no/such: No such file or directory");
  EXPECT_THROW(await(timeout(run_command({"sleep", "60"}), 1ms)), TimedOut);
  EXPECT_THROW(await(run_command({"yes"}, "", 1000)), std::length_error);
  loop->run();
  EXPECT_EQ(open_descriptors(), before);
}

TEST_F(Children, CancellingACommandKillsWhatItHasStartedEvenIfTheShellHasGone) {
  for (const std::string start :
       {"sleep 60 & END=wait", "sleep 60 & END=exit", "timeout 60 sleep 60 & END=wait"}) {
    const support::TemporaryFolder folder;
    const std::string file = folder / "id";
    const auto command =
        run_command({"sh", "-c", start + R"(; echo $! >"$0.new"; mv "$0.new" "$0"; $END)", file});
    while (!std::filesystem::exists(file)) await(sleep(1ms));
    const int grandchild = std::stoi(support::read_file(file));
    EXPECT_THROW(await(timeout(command, 50ms)), TimedOut);
    EXPECT_TRUE(support::eventually([&] { return !is_running(grandchild); })) << start;
  }
}

TEST_F(Children, ACommandThatEndsByItselfMayLeaveADaemon) {
  const int daemon = std::stoi(run({"sh", "-c", "sleep 60 >/dev/null 2>&1 & echo $!"}).output);
  await(sleep(50ms));
  ASSERT_TRUE(is_running(daemon));
  ::kill(daemon, SIGKILL);
}

TEST_F(Children, DestroyingTheLoopKillsARunningCommand) {
  const std::size_t before = open_descriptors();
  const auto command = run_command({"sleep", "60"}, std::string(1'000'000, 'x'));
  run_one_tick();
  use_real_clock();
  EXPECT_FALSE(command.pending());
  EXPECT_EQ(open_descriptors(), before);
}

TEST_F(Children, InheritNoDescriptorsBlockedSignalsOrIgnoredSigpipe) {
  const os::Descriptor inheritable(::dup2(STDERR_FILENO, 50));
  sigset_t blocked;
  ::sigemptyset(&blocked);
  ::sigaddset(&blocked, SIGWINCH);
  ::pthread_sigmask(SIG_BLOCK, &blocked, nullptr);
  const auto earlier = std::signal(SIGPIPE, SIG_IGN);
  const std::string status = run({"cat", "/proc/self/status"}).output;
  std::signal(SIGPIPE, earlier);
  ::pthread_sigmask(SIG_UNBLOCK, &blocked, nullptr);

  EXPECT_THAT(status, testing::ContainsRegex("SigBlk:\t0{16}\nSigIgn:\t.{9}0{7}"));
  EXPECT_EQ(run({"ls", "/proc/self/fd"}).output, "0\n1\n2\n3\n");  // The last is its own.
}

TEST_F(Children, FindTheirProgramAsAShellWouldInTheNewFolderAndOnTheNewPath) {
  const support::TemporaryFolder folder;
  const std::string home = folder / "home";
  support::write_file(home + "/bin/tool", "#!/bin/sh\necho tool");
  std::filesystem::permissions(home + "/bin/tool", std::filesystem::perms::owner_all);
  support::write_file(home + "/plain/tool", "");
  const auto on_path = [&](const std::string& path) {
    return run_command({"tool"}, {.environment = {{"PATH", path}}, .folder = home});
  };

  EXPECT_EQ(await(run_command({"pwd"}, {.folder = home})).output, home + '\n');
  EXPECT_EQ(await(run_command({"printenv", "PWD"}, {.folder = home})).output, home + '\n');
  EXPECT_EQ(await(run_command({"bin/tool"}, {.folder = home})).output, "tool\n");
  EXPECT_EQ(await(on_path("/none:plain:bin")).output, "tool\n");
  EXPECT_EQ(await(on_path(home + "/bin")).output, "tool\n");
  EXPECT_EQ(error_of(on_path("plain")), "run tool from the PATH plain: Permission denied");
  EXPECT_EQ(error_of(run_command({"./tool"}, {.folder = home})),
            "run ./tool in " + home + ": No such file or directory");
}

TEST_F(Children, AFolderThatIsMissingOrAFileIsNamed) {
  EXPECT_EQ(error_of(run_command({"true"}, {.folder = "/no/such"})),
            "enter the folder /no/such to run true: No such file or directory");
  EXPECT_THAT(error_of(run_command({"true"}, {.folder = "/bin/sh"})), HasSubstr("Not a directory"));
  EXPECT_THAT(error_of(run_command({"true"}, {.folder = std::string("/\0x", 3)})),
              HasSubstr("NUL"));
}

TEST_F(Children, AnArgumentThatIsTooLongForTheKernelIsRefused) {
  EXPECT_EQ(error_of(run_command({"true", std::string(4'000'000, 'x')})),
            "run true: Argument list too long");
}

TEST_F(Children, VariablesAreAddedReplacedAndRemoved) {
  for (const char* name : {"TEST_KEPT", "TEST_REPLACED", "TEST_REMOVED"}) ::setenv(name, "old", 1);
  ChildOptions options{.environment = {{"TEST_ADDED", "a=b"},
                                       {"TEST_REPLACED", ""},
                                       {"TEST_REMOVED", std::nullopt}}};
  const std::string all = await(run_command({"env"}, options)).output;
  EXPECT_EQ(await(run_command({"grep", "-E", "^TEST_(ADDED|KEPT|RE)"}, all)).output,
            "TEST_ADDED=a=b\nTEST_REPLACED=\nTEST_KEPT=old\n");
  options.inherit_environment = false;
  EXPECT_EQ(await(run_command({"env"}, options)).output, "TEST_ADDED=a=b\nTEST_REPLACED=\n");
}

TEST_F(Children, AVariableThatCannotBePassedIsRefused) {
  const auto error_with = [](const std::string& name, const std::string& value) {
    return error_of(run_command({"true"}, {.environment = {{name, value}}}));
  };
  EXPECT_THAT(error_with("A=B", "c"), HasSubstr(R"("A=B" is no name)"));
  EXPECT_THAT(error_with("", "c"), HasSubstr(R"("" is no name)"));
  EXPECT_THAT(error_with({"A\0B", 3}, "c"), HasSubstr("NUL"));
  EXPECT_EQ(error_with("A", {"sec\0ret", 7}), "the value of A holds a NUL byte");
}

TEST_F(Children, AStreamThatIsNoPipeIsNeitherCollectedNorFed) {
  const ChildOptions options{.input = ChildStream::discard, .errors = ChildStream::discard};
  const CommandResult result = await(run_command({"sh", "-c", "wc -c; echo oops >&2"}, options));
  EXPECT_EQ(std::tie(result.output, result.errors), std::tuple("0\n", ""));
  EXPECT_THROW(await(run_command({"cat"}, options, "lost")), std::invalid_argument);
  EXPECT_THROW(ChildProcess({"true"}, options).errors(), std::logic_error);
}

}  // namespace
}  // namespace runtime_test
