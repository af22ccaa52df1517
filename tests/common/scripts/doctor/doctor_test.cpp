// `make doctor` passes a sound machine, and names the cause and the remedy on one that is not.

#include <gmock/gmock.h>

#include <bench/driver/process.hpp>

namespace {

namespace os = fibloop::os;
using testing::ContainsRegex;
using testing::HasSubstr;

constexpr auto script = FIBLOOP_SOURCE_DIR "/common/scripts/doctor.sh";

std::string run_doctor(const bench::Launch& launch, int expected_code) {
  const bench::Process doctor(launch);
  EXPECT_EQ(doctor.wait(std::chrono::seconds(100)), expected_code) << doctor.output();
  return doctor.output() + doctor.errors();
}

TEST(Doctor, PassesThisMachine) {
  const std::string report = run_doctor({.command = {script, "0"}}, 0);
  EXPECT_THAT(report, HasSubstr("ok      Boost.Context"));
  EXPECT_THAT(report, HasSubstr("ready for the workshop"));
}

TEST(Doctor, NamesACompilerWithoutCoroutinesAndSkipsWhatNeedsIt) {
  const std::string report =
      run_doctor({.command = {"env", "CXX=c++ -U__cpp_impl_coroutine", script, "0"}}, 1);
  EXPECT_THAT(report, ContainsRegex("FAILED  a C..20 coroutine.*error.*remedy: install g"));
  EXPECT_THAT(report, HasSubstr("skipped Boost.Context"));
}

TEST(Doctor, ReportsAMissingLibraryABusyPortAndALowLimitTogether) {
  const os::Socket taken = os::Socket::listen(os::Address::parse("0"), 1);
  const std::string port = std::to_string(taken.local_address().port());
  // Hiding the symbol is the nearest thing to a library that is not there.
  const std::string report =
      run_doctor({.command = {"env", "CXX=c++ -Wl,--wrap=jump_fcontext", script, port},
                  .descriptor_limit = 256},
                 1);
  EXPECT_THAT(report, ContainsRegex("FAILED  Boost.Context.*remedy: install libboost-context-dev"));
  EXPECT_THAT(report, ContainsRegex("FAILED  port " + port + ".*Address already in use.*--port"));
  EXPECT_THAT(report, ContainsRegex("the hard limit is 256.*prlimit"));
}

TEST(Doctor, RefusesAnArgumentThatIsNoPort) {
  EXPECT_THAT(run_doctor({.command = {script, "70000"}}, 2), HasSubstr("is not a port"));
}

}  // namespace
