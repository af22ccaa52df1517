// The server contract: options, and failures at start-up.

#include <gmock/gmock.h>

#include <support/files.hpp>
#include <support/observe.hpp>
#include <support/servers.hpp>

namespace {

using namespace support;
using namespace testing;
using bench::Process;
using bench::Server;

class Options : public ServerTest {
 protected:
  /// Checks that the server fails with one line, and returns that line.
  static std::string refusal(const std::vector<std::string>& options) {
    const Process process(launch(options));
    EXPECT_THAT(process.wait(patience), Optional(AnyOf(1, 2)));
    EXPECT_EQ(process.output(), "");
    EXPECT_THAT(process.errors(), MatchesRegex("[^\n]+\n"));
    return process.errors();
  }
};
INSTANTIATE_TEST_SUITE_P(All, Options, servers(), PrintToStringParamName());

TEST_P(Options, HelpListsEveryOptionWithItsDefault) {
  const Process process(launch({"--help"}));
  EXPECT_EQ(process.wait(patience), 0);
  // CLI11's versions differ in how they mark a default.
  for (const char* line :
       {"--host HOST.{1,2}127.0.0.1", "--port N.{1,2}12021", "--backlog N.{1,2}4096",
        "--max-n N.{1,2}45", "--framing line.read.{1,2}line", "--narrate", "--trace FILE"}) {
    EXPECT_THAT(process.output(), ContainsRegex(line));
  }
}

TEST_P(Options, ABadOneIsRefusedInOneLineWithTheRemedy) {
  EXPECT_THAT(refusal({"--port", "65536"}), HasSubstr("--port must be a number from 0 to 65535"));
  EXPECT_THAT(refusal({"--port", "80a"}), HasSubstr("not \"80a\""));
  EXPECT_THAT(refusal({"--max-n", "94"}), HasSubstr("--max-n must be a number from 0 to 93"));
  EXPECT_THAT(refusal({"--backlog", "0"}), HasSubstr("--backlog must be a number from 1"));
  EXPECT_THAT(refusal({"--framing", "word"}), HasSubstr("--framing must be line or read"));
  EXPECT_THAT(refusal({"--trace", "--narrate"}), HasSubstr("--trace must be followed by FILE"));
  EXPECT_THAT(refusal({"--colour"}), AllOf(HasSubstr("--colour"), HasSubstr("see --help")));
}

TEST_P(Options, ATraceFileThatCannotBeWrittenIsRefused) {
  const TemporaryFolder folder;
  const std::string path = folder / "missing/trace.json";
  EXPECT_THAT(refusal({"--trace", path}), AllOf(HasSubstr(path), HasSubstr("give --trace")));
}

TEST_P(Options, ABusyPortIsRefusedBeforeTheTraceFileIsTouched) {
  const TemporaryFolder folder;
  write_file(folder / "trace.json", "precious");
  const auto holder = fibloop::os::Socket::listen(fibloop::os::Address::parse("0"), 1);
  const std::string port = std::to_string(holder.local_address().port());
  EXPECT_THAT(refusal({"--port", port, "--trace", folder / "trace.json"}),
              AllOf(HasSubstr(port), HasSubstr("in use"), HasSubstr("another --port")));
  EXPECT_EQ(read_file(folder / "trace.json"), "precious");
}

TEST_P(Options, HostChoosesTheAddress) {
  const Server server(launch({"--host", "127.0.0.2"}));
  EXPECT_EQ(server.address().host(), "127.0.0.2");
  EXPECT_THAT(replies_to(server, "10\n"), ElementsAre("55"));
}

TEST_P(Options, ALeadingZeroDoesNotMeanOctal) {
  const Server server(launch({"--max-n", "010"}));
  EXPECT_THAT(replies_to(server, "10\n"), ElementsAre("55"));
}

}  // namespace
