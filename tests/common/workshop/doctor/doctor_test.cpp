// `make doctor` passes a sound machine, and names the cause and the remedy on one that is not.

#include <filesystem>

#include <gmock/gmock.h>

#include <fibbench/driver/process.hpp>

namespace {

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

TEST(Doctor, PassesThisMachine) {
  const std::string report = run({.command = {"env", "-u", "CXX", script, "0"}}, 0);
  EXPECT_THAT(report, HasSubstr("ok      Boost.Context"));
  EXPECT_THAT(report, HasSubstr("ready for the workshop"));
}

TEST(Doctor, NamesACompilerWithoutCpp20AndSkipsWhatNeedsIt) {
  const std::string report =
      run({.command = {"env", "CXX=g++ -U__cpp_impl_coroutine", script, "0"}}, 1);
  EXPECT_THAT(report, ContainsRegex("FAILED  .* coroutines right.*error.*remedy: unset CXX"));
  EXPECT_THAT(report, HasSubstr("skipped Boost.Context"));
}

TEST(Doctor, NamesTheFaultOfGcc12) {
  if (!std::filesystem::exists("/usr/bin/g++-12")) GTEST_SKIP() << "needs g++-12";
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
