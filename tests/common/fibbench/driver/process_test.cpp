// What a Process tells of its program, and that nothing of the program outlives it.

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <future>

#include <gmock/gmock.h>

#include <support/observe.hpp>

using bench::Process;
using support::eventually;
using support::patience;

namespace {

bench::Launch shell(const std::string& script) { return {{"sh", "-c", script}}; }

/// True of a zombie too.
bool exists(pid_t process) { return ::kill(process, 0) == 0; }

/// A command that says who it is, and stays. If a test fails, it still ends by itself.
const std::string stayer = "sh -c 'echo stays $$; exec sleep 100'";

pid_t stayer_of(const Process& process) {
  return std::stoi(process.wait_for_line("stays ", patience));
}

/// Has a child of ours own the script, and then give its own group SIGKILL. Returns the stayer.
pid_t stayer_of_a_killed_owner(const std::string& script) noexcept {
  auto [ours, theirs] = fibloop::os::Socket::pair();
  const pid_t owner = fibloop::os::checked(::fork(), "fork");
  if (owner == 0) {
    fibloop::os::checked(::setpgid(0, 0), "setpgid");
    const Process process(shell(script));
    std::ignore = theirs.write(std::to_string(stayer_of(process)));
    ::kill(0, SIGKILL);
  }
  ::waitpid(owner, nullptr, 0);
  return std::stoi(ours.try_read().value_or(""));
}

class Adoption : public testing::Test {
  void SetUp() override {
    if (::prctl(PR_SET_CHILD_SUBREAPER, 0) != 0) GTEST_SKIP() << "qemu-user has no subreapers";
  }
};

struct Escape {
  std::string name;
  std::string script;
};

void PrintTo(const Escape& escape, std::ostream* out) { *out << escape.name; }

class Descendant : public Adoption, public testing::WithParamInterface<Escape> {};

TEST_P(Descendant, IsGoneWhenTheProcessHasBeenDestroyed) {
  std::optional<Process> process(shell(GetParam().script));
  const pid_t descendant = stayer_of(*process);
  ASSERT_TRUE(exists(descendant));
  process.reset();
  EXPECT_FALSE(exists(descendant));
}

TEST_P(Descendant, EndsWhenTheOwnersWholeGroupIsKilled) {
  const pid_t descendant = stayer_of_a_killed_owner(GetParam().script);
  EXPECT_TRUE(eventually([&] { return !exists(descendant); }));
}

INSTANTIATE_TEST_SUITE_P(
    That, Descendant,
    testing::Values(Escape{"StaysInTheGroup", stayer + " & wait"},
                    Escape{"HasItsOwnSession", "setsid " + stayer + " & wait"},
                    Escape{"ForkedTwice", "(setsid " + stayer + " &); sleep 100"},
                    Escape{"OutlivesTheProgram", "setsid -f " + stayer + " | head -n 1"},
                    Escape{"IsThreeSessionsDeep", "setsid -fw setsid -fw setsid -fw " + stayer}),
    testing::PrintToStringParamName());

TEST_F(Adoption, ATracedDescendantIsGoneEvenIfItsTracerIsStopped) {
  if (Process({{"strace", "true"}}).wait(patience) != 0) GTEST_SKIP() << "strace cannot trace";
  // With -DDD, strace is an orphan in a session of its own.
  std::optional<Process> process(shell("exec strace -DDD -f -o /dev/null setsid -fw " + stayer));
  const pid_t descendant = stayer_of(*process);
  const std::string status = support::read_file("/proc/" + std::to_string(descendant) + "/status");
  const std::string field = "TracerPid:";
  const pid_t tracer = std::stoi(status.substr(status.find(field) + field.size()));
  ASSERT_GT(tracer, 0);
  ::kill(tracer, SIGSTOP);
  process.reset();
  EXPECT_FALSE(exists(descendant));
  EXPECT_FALSE(exists(tracer));
}

TEST_F(Adoption, AnOrphanThatEndsLeavesNoZombieAndIsNotTakenForTheProgram) {
  const Process process(shell("(" + stayer + " &); sleep 100"));
  const pid_t orphan = stayer_of(process);
  ::kill(orphan, SIGKILL);
  EXPECT_TRUE(eventually([&] { return !exists(orphan); }));
  EXPECT_EQ(process.wait(support::a_while), std::nullopt);
}

TEST_F(Adoption, TheOrphansOfAnotherProcessAreLeftAlone) {
  const std::string script = "(setsid " + stayer + " &); sleep 100";
  const Process other(shell(script));
  const pid_t bystander = stayer_of(other);
  stayer_of(Process(shell(script)));
  EXPECT_TRUE(exists(bystander));
  EXPECT_EQ(other.wait({}), std::nullopt);
}

TEST(Process, ItsIdAndItsSignalsAreTheProgramsOwn) {
  const Process process(shell("exec " + stayer));
  EXPECT_EQ(stayer_of(process), process.id());
  EXPECT_THAT(bench::family_of(process.id()), testing::ElementsAre(process.id()));
  process.signal(SIGSTOP);
  EXPECT_TRUE(support::reaches_state(process, 'T'));
  EXPECT_EQ(process.wait(support::a_while), std::nullopt);
  process.signal(SIGCONT);
  process.signal(SIGTERM);
  EXPECT_EQ(process.wait(patience), 128 + SIGTERM);
}

TEST(Process, AProgramThatHasEndedKeepsItsCodeAndItsIdUntilTheObjectGoes) {
  std::optional<Process> process(shell("exit 3"));
  const pid_t id = process->id();
  EXPECT_EQ(process->wait(patience), 3);
  EXPECT_EQ(process->wait({}), 3);
  EXPECT_TRUE(exists(id));
  process.reset();
  EXPECT_FALSE(exists(id));
}

TEST(Process, ItsGroupEndsWithItEvenWhereThereAreNoSubreapers) {
  const pid_t member = stayer_of(Process(shell(stayer + " & wait")));
  // There, nobody may reap it soon. But a zombie has no program.
  const std::string program = "/proc/" + std::to_string(member) + "/exe";
  EXPECT_TRUE(eventually([&] { return ::access(program.c_str(), F_OK) != 0; }));
}

TEST(Process, IfItsOwnerDiesItMayTidyUpButNotStay) {
  const support::TemporaryFolder folder;
  const std::string mark = folder / "tidied";
  const pid_t program = stayer_of_a_killed_owner(
      "trap \": >'" + mark + "'\" INT; echo stays $$; for _ in $(seq 1000); do sleep 0.1; done");
  EXPECT_TRUE(eventually([&] { return !exists(program); }));
  EXPECT_NO_THROW(support::read_file(mark));
}

TEST(Process, TellsTheCodeEvenIfItsOwnerIgnoresSigchld) {
  const auto before = std::signal(SIGCHLD, SIG_IGN);
  EXPECT_EQ(Process(shell("exit 3")).wait(patience), 3);
  std::signal(SIGCHLD, before);
}

TEST(Process, OutlivesTheThreadThatStartedIt) {
  std::optional<Process> process;
  std::thread([&] { stayer_of(process.emplace(shell(stayer))); }).join();
  EXPECT_EQ(process->wait(support::a_while), std::nullopt);
}

TEST(Process, ManyThreadsEachGetTheirOwnProgramsCode) {
  std::vector<std::future<void>> threads(8);
  for (int code = 0; auto& thread : threads) {
    thread = std::async(std::launch::async, [code = ++code] {
      for (int round = 0; round < 20; ++round) {
        EXPECT_EQ(Process(shell("exit " + std::to_string(code))).wait(patience), code);
      }
    });
  }
  for (auto& thread : threads) thread.get();
}

}  // namespace
