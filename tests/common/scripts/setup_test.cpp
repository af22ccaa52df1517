// The scripts that fetch packages, with lists of the test's own and a PATH on which apt-get and npm
// only take notes.

#include <fcntl.h>
#include <unistd.h>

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
    for (const std::string script :
         {"setup.sh", "may_install.sh", "javascript/install.sh", "arm64/sysroot.sh"}) {
      fs::create_directories(fs::path(folder / script).parent_path());
      fs::copy(FIBLOOP_SOURCE_DIR "/common/scripts/" + script, folder / script);
    }
    support::write_file(folder / "javascript/package-lock.json", "{}");
    support::write_file(folder / "calls", "");
    add_program("apt-get", R"(echo "$*" >>"$HOME/calls")");
    add_program("npm", R"(echo "$*" >>"$HOME/calls"; mkdir -p node_modules)");
    add_program("sudo", R"(exec "$@")");
    for (const std::string tool :
         {"bash", "cmp", "cp", "dirname", "env", "grep", "id", "mkdir", "realpath", "sed", "cat"}) {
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

  /// `words` are any settings, and then the command.
  std::optional<int> run_command(const std::vector<std::string>& words) {
    bench::Launch launch{.command = {"env", "-i", "PATH=" + folder / "bin", "HOME=" + folder / "",
                                     "CMAKE_PREFIX_PATH=" + folder / "prefix"}};
    launch.command.insert(launch.command.end(), words.begin(), words.end());
    const bench::Process script(launch);
    const std::optional<int> code = script.wait(support::patience);
    errors = script.errors();
    return code;
  }

  std::optional<int> run(const std::string& group, const std::string& setting = "NO_INSTALL=0") {
    return run_command({setting, folder / "setup.sh", group});
  }

  std::string calls() const { return support::read_file(folder / "calls"); }

  support::TemporaryFolder folder;
  std::string errors;
};

TEST_F(SetupScript, DoesNothingWhenAllIsPresent) {
  EXPECT_EQ(run("whole"), 0);
  EXPECT_EQ(errors + calls(), "");
}

TEST_F(SetupScript, InstallsOnlyWhatTheGroupLacksAndRemovesNothing) {
  EXPECT_EQ(run("gaps"), 0);
  EXPECT_EQ(errors, "Missing packages: lacks-header lacks-library\n");
  EXPECT_THAT(calls(),
              MatchesRegex("update -qq\ninstall( -[-a-z]+)+ lacks-header lacks-library\n"));
  EXPECT_THAT(calls(), AllOf(HasSubstr("--no-remove"), HasSubstr("--no-upgrade")));
}

TEST_F(SetupScript, WithNoInstallItOnlyNamesThePackages) {
  EXPECT_EQ(run("other", "NO_INSTALL=1"), 1);
  EXPECT_THAT(errors, AllOf(HasSubstr("lacks-command"), HasSubstr("NO_INSTALL is set")));
  EXPECT_EQ(calls(), "");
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
  EXPECT_THAT(calls(), EndsWith(" libboost-context1.74-dev\n"));
}

TEST_F(SetupScript, RunsNpmOnlyWhenItsListHasChanged) {
  const std::string script = folder / "javascript/install.sh";
  EXPECT_EQ(run_command({script}), 0);
  EXPECT_EQ(run_command({"NO_INSTALL=1", script}), 0);
  EXPECT_EQ(errors + calls(), "ci\n");
  support::write_file(folder / "javascript/package-lock.json", "{ }");
  EXPECT_EQ(run_command({script}), 0);
  EXPECT_EQ(calls(), "ci\nci\n");
}

/// Each script that fetches.
class Fetcher : public SetupScript, public WithParamInterface<std::string> {
 protected:
  std::string script() const { return folder / GetParam(); }
  /// A group for setup.sh, and a folder for sysroot.sh.
  std::string argument() const { return GetParam() == "setup.sh" ? "other" : folder / "sysroot"; }

  /// Runs it on a terminal, on which `answer` is typed. Returns its prompts and errors.
  std::string run_on_terminal(const std::string& answer) {
    const fibloop::os::Descriptor keyboard(::posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC));
    EXPECT_EQ(::unlockpt(keyboard.number()), 0);
    EXPECT_EQ(::write(keyboard.number(), answer.data(), answer.size()), std::ssize(answer));
    run_command({"bash", "-c", R"(exec "$1" "$2" <"$0")", ::ptsname(keyboard.number()), script(),
                 argument()});
    return errors;
  }
};

TEST_P(Fetcher, FetchesNothingWithNoInstall) {
  EXPECT_EQ(run_command({"NO_INSTALL=1", script(), argument()}), 1);
  EXPECT_THAT(errors, AllOf(StartsWith("Missing packages"), HasSubstr("NO_INSTALL is set")));
  EXPECT_EQ(calls(), "");
}

TEST_P(Fetcher, AsksOnATerminalAndTakesNoForAnAnswer) {
  EXPECT_THAT(run_on_terminal("n\n"), HasSubstr("? [Y/n] Nothing was installed."));
  EXPECT_EQ(calls(), "");
}

TEST_P(Fetcher, TakesAnEmptyAnswerForYes) {
  EXPECT_THAT(run_on_terminal("\n"), HasSubstr("? [Y/n] "));
  EXPECT_NE(calls(), "");
}

INSTANTIATE_TEST_SUITE_P(Each, Fetcher,
                         Values("setup.sh", "javascript/install.sh", "arm64/sysroot.sh"));

}  // namespace
}  // namespace setup_test
