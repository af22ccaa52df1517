// setup.sh, with a package list of the test's own and a PATH on which apt-get only takes notes.

#include <gmock/gmock.h>

#include <support/files.hpp>
#include <support/observe.hpp>

namespace setup_test {
namespace {

namespace fs = std::filesystem;
using namespace testing;

class SetupScript : public Test {
 protected:
  SetupScript() {
    fs::copy(FIBLOOP_SOURCE_DIR "/common/scripts/setup.sh", folder / "setup.sh");
    support::write_file(folder / "calls", "");
    add_program("apt-get", R"(echo "$*" >>"$HOME/calls")");
    add_program("sudo", R"(exec "$@")");
    for (const std::string tool : {"bash", "dirname", "env", "grep", "sed"}) {
      fs::create_symlink(fs::exists("/bin/" + tool) ? "/bin/" + tool : "/usr/bin/" + tool,
                         folder / ("bin/" + tool));
    }
    support::write_file(folder / "prefix/include/here.h", "");
    support::write_file(folder / "prefix/lib/libhere.a", "");
    support::write_file(folder / "packages.txt",
                        "# A comment.\n\n"
                        "whole has-header <here.h>\n"
                        "whole has-library libhere.so\n"
                        "whole has-command sed\n"
                        "gaps  has-command sed\n"
                        "gaps  lacks-header <absent.h>\n"
                        "gaps  lacks-library libabsent.so\n"
                        "gaps  lacks-library libabsent2.so\n"
                        "other lacks-command absent\n"
                        "boost libboost-contextBOOST-dev libabsent.so\n");
  }

  void add_program(const std::string& name, const std::string& script) const {
    support::write_file(folder / ("bin/" + name), "#!/bin/sh\n" + script + '\n');
    fs::permissions(folder / ("bin/" + name), fs::perms::owner_all);
  }

  std::optional<int> run(const std::string& group, const std::string& setting = "NO_INSTALL=0") {
    const bench::Process script(
        {.command = {"env", "-i", "PATH=" + folder / "bin", "HOME=" + folder / "",
                     "CMAKE_PREFIX_PATH=" + folder / "prefix", setting, folder / "setup.sh",
                     group}});
    const std::optional<int> code = script.wait(support::patience);
    errors = script.errors();
    return code;
  }

  std::string apt_calls() const { return support::read_file(folder / "calls"); }

  support::TemporaryFolder folder;
  std::string errors;
};

TEST_F(SetupScript, DoesNothingWhenAllIsPresent) {
  EXPECT_EQ(run("whole"), 0);
  EXPECT_EQ(errors + apt_calls(), "");
}

TEST_F(SetupScript, InstallsOnlyWhatTheGroupLacksAndRemovesNothing) {
  EXPECT_EQ(run("gaps"), 0);
  EXPECT_EQ(errors, "Missing packages: lacks-header lacks-library\n");
  EXPECT_THAT(apt_calls(),
              MatchesRegex("update -qq\ninstall( -[-a-z]+)+ lacks-header lacks-library\n"));
  EXPECT_THAT(apt_calls(), AllOf(HasSubstr("--no-remove"), HasSubstr("--no-upgrade")));
}

TEST_F(SetupScript, WithNoInstallItOnlyNamesThePackages) {
  EXPECT_EQ(run("other", "NO_INSTALL=1"), 1);
  EXPECT_THAT(errors, AllOf(HasSubstr("lacks-command"), HasSubstr("NO_INSTALL is set")));
  EXPECT_EQ(apt_calls(), "");
}

TEST_F(SetupScript, WithoutAptGetItOnlyNamesThePackages) {
  fs::remove(folder / "bin/apt-get");
  EXPECT_EQ(run("other"), 1);
  EXPECT_THAT(errors, AllOf(HasSubstr("lacks-command"), HasSubstr("no apt-get")));
}

TEST_F(SetupScript, FailsIfAptGetDoes) {
  add_program("apt-get", "exit 100");
  EXPECT_EQ(run("other"), 1);
  EXPECT_THAT(errors, HasSubstr("could not install: lacks-command"));
}

TEST_F(SetupScript, MatchesTheBoostHeadersThatAreInstalled) {
  add_program("apt-cache", "exit 0");  // It offers 1.81, which would conflict.
  support::write_file(folder / "prefix/include/boost/version.hpp",
                      "#define BOOST_LIB_VERSION \"1_74\"\n");
  EXPECT_EQ(run("boost"), 0);
  EXPECT_THAT(apt_calls(), EndsWith(" libboost-context1.74-dev\n"));
}

}  // namespace
}  // namespace setup_test
