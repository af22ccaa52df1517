// Runs each program of docs/examples as a reader would.

#include <csignal>

#include <gmock/gmock.h>

#include <fibbench/driver/process.hpp>
#include <fibbench/driver/usage.hpp>
#include <support/files.hpp>
#include <support/weigh.hpp>

namespace {

using namespace std::chrono_literals;
namespace os = fibloop::os;
using testing::ContainsRegex;
using testing::HasSubstr;
using testing::StartsWith;

bench::Launch example(const std::string& name, std::vector<std::string> arguments = {}) {
  arguments.insert(arguments.begin(), FIBLOOP_BIN_DIR "/example_" + name);
  return {.command = arguments};
}

/// Of an example that must succeed without complaint.
std::string output_of(const std::string& name, const std::vector<std::string>& arguments = {}) {
  const bench::Process process(example(name, arguments));
  EXPECT_EQ(process.wait(30s), 0);
  EXPECT_EQ(process.errors(), "");
  return process.output();
}

TEST(Examples, TimersCountDownAndTheCancelledOneNeverRuns) {
  EXPECT_EQ(output_of("timers"), "ready\n3\n2\n1\nnothing is left to wait for\n");
}

TEST(Examples, ATickRunsItsPhasesInOrder) {
  EXPECT_EQ(output_of("tick_order"),
            "before the loop\ndeferred call\npromise reaction\ntimer\nwatcher\nsignal listener\n"
            "deferred call of the next tick\n");
}

TEST(Examples, AutosaveSavesAfterAPauseOrAtItsDeadline) {
  EXPECT_EQ(output_of("autosave"),
            "3 s: saved 2 edits\n605 s: saved 6 edits\n608 s: saved 1 edits\n");
}

TEST(Examples, ThreeFetchesOverlap) {
  // A busy machine can delay a run, but fetches in a row could never take less than 600 ms.
  int fastest = 600;
  for (int attempt = 0; attempt < 10 && fastest >= 600; ++attempt) {
    const std::string output = output_of("concurrent_fetches");
    ASSERT_THAT(output,
                StartsWith("got the home page\ngot the news page\ngot the help page\ntook"));
    fastest = std::stoi(output.substr(output.rfind("took") + 4));
  }
  EXPECT_GE(fastest, 200);
  EXPECT_LT(fastest, 600);
}

TEST(Examples, ATimeoutLetsTheWorkCleanUpFirst) {
  EXPECT_EQ(output_of("timeout"),
            "the query cleans up\nresult: 42 rows\nthe query cleans up\ngave up after 100 ms\n");
}

TEST(Examples, FourStylesAgree) {
  EXPECT_EQ(output_of("four_styles"), "callbacks: 25\npromises: 25\ncoroutine: 25\nfiber: 25\n");
}

TEST(Examples, TheDriverSendsValuesAndThrowsErrorsIn) {
  EXPECT_EQ(output_of("generator_driver"), "tea costs 3\ncaught: no cake today\ntotal: 7\n");
}

TEST(Examples, OneChildExitsAndTheOtherIsKilled) {
  EXPECT_EQ(
      output_of("child_process"),
      "apple\npear\nsort exited with code 0\nis anyone there?\ncat was killed by signal 15\n");
}

TEST(Examples, WorkersComputeAndOutliveACrash) {
  const support::TemporaryFolder folder;
  EXPECT_EQ(output_of("workers", {folder / "sum"}),
            "threads: 75025 and 121393\na worker died\nits successor: hello, Ada\n"
            "the file: 196418\n");
}

TEST(Examples, TheTaskThatBlocksTheLoopIsNamed) {
  const bench::Process process(example("blocked_loop"));
  EXPECT_EQ(process.wait(30s), 0);
  EXPECT_EQ(process.output(), "the polite task is done\nthe rude task is done\n");
  EXPECT_THAT(process.errors(), ContainsRegex("stall: .*rude.* has blocked the loop for"));
}

/// Sends to an echo until it pushes back, and only then reads. Returns how much `watched` grew.
std::size_t flood(const bench::Server& watched) {
  bench::Connection client(watched.address());
  client.send("hello\n");
  EXPECT_EQ(client.read_line(), "hello");
  const std::size_t before = bench::memory_used(watched.id());

  const std::string line = std::string(65535, 'x') + "\n";
  constexpr std::size_t far_more_than_the_kernel_holds = std::size_t{256} << 20;
  std::size_t sent = 0;
  while (sent % line.size() == 0 && sent < far_more_than_the_kernel_holds) {
    const std::size_t taken = client.send(line, 300ms);
    if (taken == 0) break;
    sent += taken;
  }
  EXPECT_LT(sent, far_more_than_the_kernel_holds);
  const std::size_t after = bench::memory_used(watched.id());

  client.half_close();
  std::size_t received = 0;
  while (const auto echoed = client.read_line()) received += echoed->size() + 1;
  EXPECT_TRUE(client.ended());
  EXPECT_EQ(received + client.unread().size(), sent);
  return std::max(after, before) - before;
}

TEST(Examples, TheEchoServerPushesBackAndLosesNothing) {
  const bench::Server echo(support::to_be_weighed(example("echo_server", {"0"})));
  EXPECT_LT(flood(echo), 4 << 20);
}

TEST(Examples, TheProxyPassesOnItsUpstreamsBackpressure) {
  const bench::Server upstream(example("echo_server", {"0"}));
  const bench::Server proxy(
      support::to_be_weighed(example("proxy", {"0", upstream.address().to_string()})));
  EXPECT_LT(flood(proxy), 4 << 20);
}

TEST(Examples, TheProxyResetsAClientWhenItsUpstreamIsGone) {
  const bench::Server upstream(example("echo_server", {"0"}));
  const bench::Server proxy(example("proxy", {"0", upstream.address().to_string()}));
  upstream.signal(SIGKILL);
  ASSERT_TRUE(upstream.wait(10s));
  EXPECT_THROW(bench::Connection(proxy.address()).read_line(), std::system_error);
  EXPECT_THAT(proxy.errors(), HasSubstr("refused"));
}

TEST(Examples, TheGracefulServerAnswersItsLastClientAndExits) {
  const bench::Server server(example("graceful_server", {"0"}));
  bench::Connection last(server.address());
  last.send("200\r\n");
  bench::Connection confused(server.address());  // Its reply shows that `last` was accepted.
  confused.send("soon\n");
  EXPECT_EQ(confused.read_line(), "error: send a number of milliseconds");
  server.signal(SIGTERM);
  EXPECT_EQ(last.read_line(), "done");
  EXPECT_EQ(server.wait(10s), 0);
}

TEST(Examples, TheFilterCopies500MegabytesExactlyToASlowReader) {
  // The reader starts late, and stops again just before the end, where a filter is apt to exit.
  const bench::Process pipeline({{"bash", "-c", R"sh(
    set -o pipefail
    data() { yes "$(seq 1009)" | head -c 500000000 || true; }
    slowly() { sleep 0.2; head -c 499900000; sleep 0.3; cat; }
    data | "$0" | slowly | cmp - <(data))sh",
                                  FIBLOOP_BIN_DIR "/example_filter"}});
  EXPECT_EQ(pipeline.wait(100s), 0) << pipeline.output() << pipeline.errors();
}

TEST(Examples, TheFilterFailsWhenItsOutputDoes) {
  const bench::Process full(
      {{"sh", "-c", R"(echo text | "$0" >/dev/full)", FIBLOOP_BIN_DIR "/example_filter"}});
  EXPECT_EQ(full.wait(30s), 1);
  EXPECT_THAT(full.errors(), HasSubstr("No space left"));
}

TEST(Examples, AServerSaysWhatIsWrongWithItsPort) {
  for (const std::string name : {"echo_server", "graceful_server"}) {
    const bench::Process process(example(name, {"eighty"}));
    EXPECT_EQ(process.wait(10s), 1);
    EXPECT_THAT(process.errors(), HasSubstr("eighty"));
  }
}

}  // namespace
