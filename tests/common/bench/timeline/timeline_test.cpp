// What `fibbench timeline` accepts and refuses. page_test.mjs tests the page itself.

#include <filesystem>
#include <fstream>

#include <gmock/gmock.h>

#include <bench/driver/process.hpp>
#include <support/files.hpp>

namespace {

namespace fs = std::filesystem;
using support::read_file;
using testing::AllOf;
using testing::HasSubstr;

std::string trace_of(const std::string& events) {
  return R"({"fibloop_trace_version":1,"traceEvents":[)" + events + "]}";
}

constexpr auto one_event = R"({"ph":"B","tid":1,"ts":5,"cat":"running","name":"task 1 runs"})";

class Timeline : public testing::Test {
 protected:
  static std::string run(std::vector<std::string> arguments, int expected_code) {
    arguments.insert(arguments.begin(), {FIBLOOP_BIN_DIR "/fibbench", "timeline"});
    const bench::Process fibbench({.command = arguments});
    EXPECT_EQ(fibbench.wait(std::chrono::seconds(60)), expected_code) << fibbench.errors();
    return fibbench.output() + fibbench.errors();
  }

  std::string convert(const std::string& contents, int expected_code) {
    std::ofstream(trace) << contents;
    std::string said = run({trace, "--html", page}, expected_code);
    EXPECT_EQ(fs::exists(page), expected_code == 0);
    return said;
  }

  support::TemporaryFolder folder;
  fs::path trace = folder / "trace.json";
  fs::path page = folder / "page.html";
};

TEST_F(Timeline, WritesThePageAndPrintsItsPath) {
  EXPECT_THAT(convert(trace_of(one_event), 0), HasSubstr(page.string()));
  EXPECT_THAT(read_file(page), HasSubstr("task 1 runs"));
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
              AllOf(HasSubstr("stopped by itself: Killed"), HasSubstr("task 1 reads 3 bytes")));
}

TEST_F(Timeline, AServerThatHangsStillGetsAPage) {
  run({"--html", page, "--record", "--", faulty_server}, 0);
  EXPECT_THAT(read_file(page),
              AllOf(HasSubstr("left a request unanswered"), HasSubstr("client A gives up"),
                    HasSubstr("task 1 reads 3 bytes")));
}

TEST_F(Timeline, AProgramThatTracesNothingIsAnError) {
  EXPECT_THAT(run({"--html", page, "--record", "--", folder / "absent"}, 1),
              AllOf(HasSubstr("wrote no trace"), HasSubstr("No such file")));
  EXPECT_FALSE(fs::exists(page));
}

}  // namespace
