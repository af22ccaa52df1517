// `make doctor` passes a sound machine, and names the cause and the remedy on one that is not.

#include <filesystem>

#include <gmock/gmock.h>

#include <fibbench/driver/process.hpp>
#include <support/observe.hpp>

namespace {

namespace fs = std::filesystem;
namespace os = fibloop::os;
using testing::ContainsRegex;
using testing::HasSubstr;

constexpr auto script = FIBLOOP_SOURCE_DIR "/common/workshop/scripts/doctor.sh";

std::string run(const bench::Launch& launch, int expected_code) {
  const bench::Process process(launch);
  EXPECT_EQ(process.wait(std::chrono::seconds(100)), expected_code) << process.output();
  return process.output() + process.errors();
}

/// The path of the compiler that make would choose.
std::string sound_compiler() {
  const std::string line = run({.command = {FIBLOOP_SOURCE_DIR "/common/scripts/compiler.sh"}}, 0);
  return line.substr(0, line.find('\n'));
}

/// A folder for PATH, with every program of the present one but `absent`.
void link_programs(const fs::path& folder, const std::string& absent) {
  fs::create_directories(folder);
  std::istringstream path(std::getenv("PATH"));
  for (std::string source; std::getline(path, source, ':');) {
    std::error_code ignored;  // A folder may not exist, and a name may come twice.
    for (const fs::path& program : fs::directory_iterator(source, ignored)) {
      fs::create_symlink(program, folder / program.filename(), ignored);
    }
  }
  fs::remove(folder / absent);
}

TEST(Doctor, PassesThisMachine) {
  const bench::Process doctor({.command = {"env", "-u", "CXX", script, "0"}});
  const std::optional<int> code = doctor.wait(std::chrono::seconds(100));
  const std::string report = doctor.output();
  EXPECT_THAT(report, HasSubstr("ok      Boost.Context"));
  const std::size_t lacking = support::occurrences(report, "FAILED  the packages for");
  EXPECT_EQ(support::occurrences(report, "FAILED"), lacking) << report;
  if (lacking > 0) GTEST_SKIP() << "needs the packages of `make offline`";
  EXPECT_EQ(code, 0);
  EXPECT_THAT(report, HasSubstr("ready for the workshop"));
}

TEST(Doctor, NamesThePackageOfAProgramThatAChapterLacks) {
  for (const auto& [program, package] : {std::pair{"strace", "strace"},
                                         {"nc", "netcat-openbsd"},
                                         {"redis-check-rdb", "redis-tools"},
                                         {"go", "golang-go"}}) {
    const support::TemporaryFolder folder;
    link_programs(folder / "bin", program);
    EXPECT_THAT(run({.command = {"env", "PATH=" + folder / "bin", "CXX=false", script, "0"}}, 1),
                ContainsRegex(std::string("FAILED  the packages[^\n]*\n *cause: [^\n]* ") +
                              package + "[^\n]*\n *remedy: run 'make offline'"));
  }
}

TEST(Doctor, DoesNotCountAnExtraAsAFailure) {
  const support::TemporaryFolder folder;
  link_programs(folder / "bin", "npm");
  const std::string report =
      run({.command = {"env", "PATH=" + folder / "bin", "CXX=false", script, "0"}}, 1);
  EXPECT_THAT(report, HasSubstr("lacking the packages for 'make slides'"));
  const std::string failures = std::to_string(support::occurrences(report, "FAILED"));
  EXPECT_THAT(report, HasSubstr('\n' + failures + " to fix"));
}

TEST(Doctor, NamesAStraceThatMayNotTraceAndSanitizersThatDoNotLink) {
  const support::TemporaryFolder folder;
  link_programs(folder / "bin", "strace");
  support::write_file(folder / "bin/strace", "#!/bin/sh\necho Operation not permitted; exit 1\n");
  fs::permissions(folder / "bin/strace", fs::perms::owner_all);
  const std::string compiler = sound_compiler() + " -Wl,--wrap=__asan_init";
  const std::string report =
      run({.command = {"env", "PATH=" + folder / "bin", "CXX=" + compiler, script, "0"}}, 1);
  EXPECT_THAT(report, ContainsRegex("FAILED  strace.*not permitted.*SYS_PTRACE"));
  EXPECT_THAT(report, ContainsRegex("FAILED  the sanitizers.*remedy: .*libclang-rt"));
}

TEST(Doctor, NamesACompilerWithoutCpp20AndSkipsWhatNeedsIt) {
  const std::string report =
      run({.command = {"env", "CXX=g++ -U__cpp_impl_coroutine", script, "0"}}, 1);
  EXPECT_THAT(report, ContainsRegex("FAILED  .* coroutines right.*error.*remedy: unset CXX"));
  EXPECT_THAT(report, HasSubstr("skipped Boost.Context"));
}

TEST(Doctor, NamesTheFaultOfGcc12) {
  if (!fs::exists("/usr/bin/g++-12")) GTEST_SKIP() << "needs g++-12";
  EXPECT_THAT(run({.command = {"env", "CXX=g++-12", script, "0"}}, 1),
              ContainsRegex("FAILED  g..-12 gets.*cause: .*twice.*remedy: .*clang-19"));
}

TEST(Doctor, ReportsAMissingLibraryABusyPortAndALowLimitTogether) {
  const os::Socket taken = os::Socket::listen(os::Address::parse("0"), 1);
  const std::string port = std::to_string(taken.local_address().port());
  // Renaming its function is the nearest thing to a library that is not there.
  const std::string report =
      run({.command = {"env", "CXX=" + sound_compiler() + " -Djump_fcontext=absent", script, port},
           .descriptor_limit = 256},
          1);
  EXPECT_THAT(report, ContainsRegex("FAILED  Boost.Context.*remedy: install libboost-context-dev"));
  EXPECT_THAT(report, ContainsRegex("FAILED  port " + port + ".*Address already in use.*--port"));
  EXPECT_THAT(report, ContainsRegex("the hard limit is 256.*prlimit"));
}

TEST(Doctor, RefusesAnArgumentThatIsNoPort) {
  EXPECT_THAT(run({.command = {script, "70000"}}, 2), HasSubstr("is not a port"));
}

}  // namespace
