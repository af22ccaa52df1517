// What `fibbench timeline` accepts and refuses. page_test.mjs tests the page itself.

#include <sys/stat.h>

#include <filesystem>
#include <fstream>

#include <fmt/format.h>
#include <gmock/gmock.h>
#include <nlohmann/json.hpp>

#include <fibbench/driver/process.hpp>
#include <support/files.hpp>

namespace {

namespace fs = std::filesystem;
using support::read_file;
using testing::AllOf;
using testing::HasSubstr;

std::string program(const std::string& name) { return FIBLOOP_BIN_DIR "/" + name; }

std::string trace_of(const std::string& events) {
  return R"({"fibloop_trace_version":1,"traceEvents":[)" + events + "]}";
}

constexpr auto one_event = R"({"ph":"B","tid":1,"ts":5,"cat":"running","name":"task 1 runs"})";

class Timeline : public testing::Test {
 protected:
  static std::string run(std::vector<std::string> arguments, int expected_code) {
    arguments.insert(arguments.begin(), {program("fibbench"), "timeline"});
    return run_command(arguments, expected_code);
  }

  static std::string run_command(const std::vector<std::string>& command, int expected_code) {
    const bench::Process fibbench({.command = command});
    EXPECT_EQ(fibbench.wait(std::chrono::seconds(60)), expected_code) << fibbench.errors();
    return fibbench.output() + fibbench.errors();
  }

  std::string convert(const std::string& contents, int expected_code) {
    std::ofstream(trace) << contents;
    std::string said = run({trace, "--html", page}, expected_code);
    EXPECT_EQ(fs::exists(page), expected_code == 0);
    return said;
  }

  /// What the page was given to show.
  nlohmann::json batch() const {
    const std::string text = read_file(page);
    const std::size_t start = text.find('[', text.find("<script id=\"data\""));
    return nlohmann::json::parse(text.substr(start, text.find("</script>", start) - start)).at(0);
  }

  /// The kind of the place of the first step with that text, its calls, and its line of source.
  std::string place_of(const std::string& text) const {
    const nlohmann::json shown = batch();
    for (const nlohmann::json& entry : shown.at("entries")) {
      if (!entry.at(4).get<std::string>().starts_with(text)) continue;
      const nlohmann::json& place = shown.at("places").at(entry.at(6).get<std::size_t>());
      std::string words = place.at("kind");
      std::string line;
      for (const nlohmann::json& call : place.at("calls")) {
        words += ", " + call.at("name").get<std::string>();
        const nlohmann::json& lines = shown.at("files").at(call.at("file").get<std::string>());
        line = lines.at("lines").at(call.at("line").get<std::size_t>() - 1);
      }
      return words + ": " + line.erase(0, line.find_first_not_of(' '));
    }
    return "no such step";
  }

  support::TemporaryFolder folder;
  fs::path trace = folder / "trace.json";
  fs::path page = folder / "page.html";
};

TEST_F(Timeline, WritesThePageAndPrintsItsPath) {
  EXPECT_THAT(convert(trace_of(one_event), 0), HasSubstr(page.string()));
  EXPECT_THAT(read_file(page), HasSubstr("task 1 runs"));
}

TEST_F(Timeline, TakesATraceFromAPipeAndWritesThePageToOne) {
  std::ofstream(trace) << trace_of(one_event);
  for (const char* input : {"-", "/dev/stdin"}) {
    const std::string output =
        run_command({"sh", "-c", R"(cat "$1" | "$0" timeline "$2" --html /dev/stdout | cat)",
                     program("fibbench"), trace, input},
                    0);
    EXPECT_THAT(output, AllOf(HasSubstr("task 1 runs"), testing::EndsWith("</html>\n")));
  }
}

// The file is as release 0.1.0's stage 3 wrote it, with no calls and no program.
TEST_F(Timeline, OpensATraceOfTheFirstReleaseWhole) {
  const std::string old =
      FIBLOOP_SOURCE_DIR "/tests/common/fibbench/timeline/fixtures/version1.json";
  run({old, "--html", page}, 0);
  const nlohmann::json events = nlohmann::json::parse(read_file(old)).at("traceEvents");
  const nlohmann::json entries = batch().at("entries");
  ASSERT_EQ(entries.size(), events.size());
  for (std::size_t index = 0; index < events.size(); ++index) {
    EXPECT_EQ(entries[index].at(2), events[index].at("ts"));
    if (events[index].at("ph") == "M") continue;
    EXPECT_THAT(entries[index].at(4).get<std::string>(),
                testing::StartsWith(events[index].value("name", "")));
  }
  EXPECT_TRUE(batch().at("notices").empty());
}

TEST_F(Timeline, Stage3PausesInAChainOfGenerators) {
  run({"--html", page, "--record", "--", program("stage3_select_scheduler")}, 0);
  EXPECT_THAT(
      place_of("task 2 waits"),
      testing::ContainsRegex("^generators, handle_client, (AsyncSocket::)?read: co_yield Wait[{]"));
  EXPECT_THAT(place_of("task 2 reads"),
              testing::StartsWith("generators, handle_client, AsyncSocket::read: if ("));
  EXPECT_THAT(read_file(page), testing::Not(HasSubstr(FIBLOOP_SOURCE_DIR)));
}

TEST_F(Timeline, Stage5PausesOnAFibersStack) {
  run({"--html", page, "--record", "--", program("stage5_async_socket")}, 0);
  EXPECT_THAT(
      place_of("task 2 waits"),
      testing::StartsWith("fiber, a lambda, handle_client, AsyncSocket::read: Fiber::suspend("));
}

TEST_F(Timeline, NeedsNmOnlyForAFunctionWithABareNameAndSaysIfItFails) {
  const support::TemporaryFolder tools;
  const auto add_tool = [&](const std::string& name, const std::string& script) {
    support::write_file(tools / name, "#!/bin/sh\n" + script);
    fs::permissions(tools / name, fs::perms::owner_all);
  };
  add_tool("nm", "exit 1");
  struct stat status{};
  ASSERT_EQ(::stat("/bin/sh", &status), 0);
  support::write_file(
      trace, trace_of(fmt::format(
                 R"({{"ph":"M","tid":0,"ts":0,"args":{{"program":"/bin/sh","built":{}}}}},)"
                 R"({{"ph":"i","tid":1,"ts":1,"args":{{"calls":"1f"}}}})",
                 status.st_mtime)));

  const auto said_of = [&](const std::string& function) {
    add_tool("addr2line", fmt::format(R"(printf '%s\n' 0x1f '{}' "$0:1")", function));
    return run_command(
        {"env", "PATH=" + tools / "", program("fibbench"), "timeline", trace, "--html", page}, 0);
  };
  EXPECT_THAT(said_of("Socket::read()"), testing::Not(HasSubstr("not shown")));
  EXPECT_THAT(said_of("read"), HasSubstr("nm, from binutils, is missing or cannot read"));
}

TEST_F(Timeline, ShowsNoSourceOnceTheProgramHasBeenBuiltAgain) {
  const std::string header = R"({"ph":"M","tid":0,"ts":0,"args":{"program":"/bin/sh","built":1}})";
  EXPECT_THAT(convert(trace_of(header + R"(,{"ph":"i","tid":1,"ts":1,"args":{"calls":"1f"}})"), 0),
              HasSubstr("has been built again"));
}

TEST_F(Timeline, SaysThatAFullTraceLacksItsEnd) {
  EXPECT_THAT(convert(trace_of(R"({"ph":"i","tid":0,"ts":1,"cat":"full","name":"full"})"), 0),
              HasSubstr("later events are missing"));
}

TEST_F(Timeline, RefusesANewerFormatWhateverItsEventsLookLike) {
  EXPECT_THAT(convert(R"({"traceEvents":[[1]],"fibloop_trace_version":2})", 1),
              HasSubstr("has format version 2"));
}

TEST_F(Timeline, RefusesJsonThatIsNoTrace) {
  for (const char* other : {"[]", "3", R"({"traceEvents":[]})", R"({"fibloop_trace_version":1})"}) {
    EXPECT_THAT(convert(other, 1), HasSubstr("is not a fibloop trace")) << other;
  }
}

TEST_F(Timeline, RefusesAFileThatIsCutShortAndSaysWhere) {
  EXPECT_THAT(convert(trace_of(one_event).substr(0, 60), 1),
              AllOf(HasSubstr("is damaged"), HasSubstr("line 1, column 61")));
}

TEST_F(Timeline, NamesTheFirstEventThatIsMalformedOrOutOfOrder) {
  for (const std::string bad : {"7", R"({"ph":"B","ts":6})", R"({"ph":"E","tid":1,"ts":"6"})",
                                R"({"ph":"E","tid":1,"ts":4})"}) {
    EXPECT_THAT(convert(trace_of(one_event + (',' + bad)), 1), HasSubstr("event 2 ")) << bad;
  }
}

TEST_F(Timeline, RefusesAMissingFileAndAHugeOne) {
  EXPECT_THAT(run({trace, "--html", page}, 1), HasSubstr("No such file"));
  std::ofstream(trace).close();
  fs::resize_file(trace, std::uintmax_t{1} << 30);
  EXPECT_THAT(run({trace, "--html", page}, 1), HasSubstr("above 256 MiB"));
}

TEST_F(Timeline, NeverOverwritesTheTraceUnderAnyName) {
  std::ofstream(trace) << trace_of(one_event);
  fs::create_symlink(trace, page);
  EXPECT_THAT(run({trace, "--html", trace}, 1), HasSubstr("would overwrite"));
  EXPECT_THAT(run({trace, "--html", page}, 1), HasSubstr("would overwrite"));
  EXPECT_EQ(read_file(trace), trace_of(one_event));
}

TEST_F(Timeline, SaysWhyThePageCannotBeWritten) {
  std::ofstream(trace) << trace_of(one_event);
  EXPECT_THAT(run({trace, "--html", folder / "absent/page.html"}, 1),
              AllOf(HasSubstr("cannot write"), HasSubstr("No such file")));
}

constexpr auto faulty_server = FIBLOOP_BIN_DIR "/timeline_faulty_server";

TEST_F(Timeline, AServerThatCrashesStillGetsAPage) {
  run({"--html", page, "--record", "--", faulty_server, "--crash"}, 0);
  EXPECT_THAT(read_file(page),
              AllOf(HasSubstr("died of a signal: Killed"), HasSubstr("task 1 reads 3 bytes")));
}

TEST_F(Timeline, AServerThatHangsStillGetsAPage) {
  run({"--html", page, "--record", "--", faulty_server}, 0);
  EXPECT_THAT(read_file(page),
              AllOf(HasSubstr("left a request unanswered"), HasSubstr("client A gives up"),
                    HasSubstr("task 1 reads 3 bytes")));
}

TEST_F(Timeline, AServerThatRepeatsItsReplyForEverStillGetsAPage) {
  EXPECT_THAT(run({"--html", page, "--record", "--", faulty_server, "--repeat"}, 0),
              HasSubstr("a reply that nobody had asked for"));
  EXPECT_THAT(read_file(page), HasSubstr("client A gets 55 without asking, and gives up"));
}

TEST_F(Timeline, AProgramThatDoesNotStartIsAnError) {
  EXPECT_THAT(run({"--html", page, "--record", "--", folder / "absent"}, 1),
              AllOf(HasSubstr("absent"), HasSubstr("No such file")));
  EXPECT_FALSE(fs::exists(page));
}

constexpr auto python_server =
    FIBLOOP_SOURCE_DIR "/tests/common/fibbench/timeline/fixtures/server.py";

TEST_F(Timeline, ASilentServerWithNoTraceIsFoundByItsPort) {
  const std::string port = std::to_string(bench::free_address().port());
  run({"--html", page, "--record", "--port", port, "--", "python3", python_server, "blocking",
       port},
      0);
  if (batch().at("view") == "clients") GTEST_SKIP() << "needs strace";
  EXPECT_TRUE(batch().at("notices").empty());
  EXPECT_THAT(read_file(page), testing::ContainsRegex("blocks in read on socket [0-9]+ .client A"));
}

TEST_F(Timeline, WithoutStraceThereAreTheClientsAlone) {
  run_command({"env", "PATH=" + (folder / "empty"), program("fibbench"), "timeline", "--html", page,
               "--record", "--system-calls", "--", program("stage5_async_socket"), "--port", "0"},
              0);
  EXPECT_EQ(batch().at("view"), "clients");
  EXPECT_THAT(read_file(page), AllOf(HasSubstr("install strace"), HasSubstr("client C gets 13")));
}

TEST_F(Timeline, AStageNeedsAServerToRecord) {
  EXPECT_THAT(run({trace, "--html", page, "--stage", "7"}, 2), HasSubstr("requires --record"));
}

TEST_F(Timeline, NeverOverwritesAServersScript) {
  std::ofstream(page) << "print()";
  EXPECT_THAT(run({"--html", page, "--record", "--", "python3", page}, 1),
              HasSubstr("would overwrite"));
}

}  // namespace
