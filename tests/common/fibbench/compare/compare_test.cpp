// `fibbench compare`, run as a user runs it.

#include <sched.h>
#include <sys/prctl.h>

#include <csignal>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <sstream>
#include <thread>

#include <fmt/format.h>
#include <gmock/gmock.h>
#include <nlohmann/json.hpp>

#include <fibbench/driver/process.hpp>
#include <fibbench/driver/usage.hpp>
#include <support/files.hpp>

using namespace std::chrono_literals;
using testing::HasSubstr;
namespace fs = std::filesystem;

namespace {

class Compare : public testing::Test {
 protected:
  /// Starts a short comparison that saves its JSON. The launch's command holds further options.
  bench::Process start(const std::string& options, bench::Launch launch = {}) const {
    launch.command.insert(launch.command.begin(),
                          {program, "compare", "--quick", "--json", result});
    if (options.find("--retake-budget") == std::string::npos) {
      launch.command.emplace_back("--retake-budget=0");
    }
    std::istringstream words(options);
    for (std::string word; words >> word;) launch.command.push_back(word);
    return bench::Process(launch);
  }

  nlohmann::json saved() const { return nlohmann::json::parse(std::ifstream(result)); }

  double median(const char* scenario, const char* server, const char* key) const {
    return saved()
        .at("scenarios")
        .at(scenario)
        .at("results")
        .at(server)
        .at("figures")
        .at(key)
        .at("median");
  }

  support::TemporaryFolder scratch;
  fs::path folder = scratch / "";
  fs::path program = FIBLOOP_BIN_DIR "/fibbench";
  fs::path result = folder / "result.json";
};

TEST_F(Compare, ShowsTheWallsOnOneCoreWithFewDescriptors) {
  const auto run = start("--only stage1,stage2,stage5 --duration 0.05 --repeats 1 --tables",
                         {.cores = {::sched_getcpu()}, .descriptor_limit = 1024});
  ASSERT_EQ(run.wait(110s), 0) << run.output() << run.errors();

  EXPECT_EQ(saved().at("version"), 1);
  EXPECT_EQ(saved().at("servers").size(), 4U);
  EXPECT_EQ(median("heavy", "stage1", "starved"), 1);
  EXPECT_EQ(median("heavy", "stage5-epoll", "starved"), 0);
  EXPECT_EQ(median("holding", "stage1", "served"), 1);
  EXPECT_EQ(median("holding", "stage5-epoll", "served"), 960);
  EXPECT_GE(median("holding", "stage5-epoll", "memory"), 4096);  // A fiber's first stack page.
  EXPECT_THAT(run.output(), HasSubstr("allows 960 connections in place of 10,000"));
  EXPECT_THAT(run.output(), HasSubstr("share the one core"));

  std::istringstream lines(run.output());
  for (std::string line; std::getline(lines, line) && !line.starts_with("Figures");) {
    EXPECT_LE(std::ranges::count_if(line, [](char byte) { return (byte & 0xc0) != 0x80; }), 100)
        << line;
  }
}

// On a busy machine, even a server that spins may get no turn in a short measurement.
TEST_F(Compare, AServerThatSpinsUsesMoreCpuThanOneThatSleeps) {
  const auto run =
      start("--only stage2,stage5-select --scenario idle --quick --duration 0.7 --retake-budget 0");
  ASSERT_EQ(run.wait(60s), 0) << run.output() << run.errors();
  EXPECT_GT(median("idle", "stage2", "cpu"), median("idle", "stage5-select", "cpu"));
}

TEST_F(Compare, AShortJobThatIsStuckBehindLongOnesCountsAsStarved) {
  const auto run = start("--only floor --scenario short --quick --retake-budget 0");
  ASSERT_EQ(run.wait(60s), 0) << run.output() << run.errors();
  EXPECT_EQ(median("short", "floor", "starved"), 1);
}

TEST_F(Compare, KeepsASampleOfEachRepeatAndJudgesThePeersTargets) {
  const auto run =
      start("--peers --only stage5-epoll,floor --scenario many,rates --repeats 2 --duration 0.02");
  ASSERT_EQ(run.wait(110s), 0) << run.output() << run.errors();
  EXPECT_EQ(saved().at("scenarios").at("many").at("results").at("floor").at("samples").size(), 2U);
  EXPECT_GT(median("rates", "floor", "cpu_at_20000"), 0);
  EXPECT_EQ(saved().at("targets").at(0).at("subject"), "many clients: stage5-epoll / floor");

  // Whatever reads version 1 must go on finding all that it was first written with.
  const nlohmann::json json = saved();
  const std::map<std::string, std::vector<std::string>> version_1{
      {"", {"version", "skipped", "servers/floor"}},
      {"/machine", {"processor", "kernel", "cores"}},
      {"/settings", {"repeats", "duration", "heavy_n", "most_connections"}},
      {"/scenarios/many", {"question", "method", "finding"}},
      {"/scenarios/many/results/floor", {"limited_by_client", "samples/0/throughput"}},
      {"/scenarios/many/results/floor/figures/throughput", {"median", "min", "max"}},
      {"/targets/0", {"measured/median", "at_least", "met"}}};
  for (const auto& [object, keys] : version_1) {
    for (const std::string& key : keys) {
      EXPECT_TRUE(json.contains(nlohmann::json::json_pointer(object) /
                                nlohmann::json::json_pointer('/' + key)))
          << key;
    }
  }
}

TEST_F(Compare, FiftyWorkersTakeTurnsAtRequestsThatWait) {
  const auto run = start("--only workers --scenario waiting", {.descriptor_limit = 1024});
  ASSERT_EQ(run.wait(110s), 0) << run.output() << run.errors();
  EXPECT_GE(median("waiting", "workers", "mean_of_1000"), 0.1);  // Half of 20 rounds of 10 ms.
  EXPECT_GE(median("waiting", "workers", "mean_of_10000"), 1);
}

TEST_F(Compare, BesideABusyLoopItRetakesSamplesAndThenSaysThatTheMachineWasBusy) {
  const int core = ::sched_getcpu();
  const bench::Process busy_loop({.command = {"sh", "-c", "while :; do :; done"}, .cores = {core}});
  const auto run =
      start("--only stage5-epoll,floor --scenario many --retake-budget 0.01", {.cores = {core}});
  ASSERT_EQ(run.wait(110s), 0) << run.output() << run.errors();
  EXPECT_THAT(run.output(), HasSubstr("THE MACHINE WAS BUSY"));
  EXPECT_THAT(run.output(), HasSubstr("nothing is concluded"));
  EXPECT_EQ(saved().at("machine").at("busy"), true);
  EXPECT_EQ(saved().at("machine").at("retakes"), 1);
}

TEST_F(Compare, AServerOfYourOwnJoinsTheOthers) {
  const auto run =
      start("--only floor --scenario pipelined --duration 0.02",
            {{"--server", "mine=cd '" FIBLOOP_BIN_DIR "' && ./stage5_async_socket --port 0"}});
  ASSERT_EQ(run.wait(110s), 0) << run.output() << run.errors();
  EXPECT_GT(median("pipelined", "mine", "cpu_per_request"), 0);
  EXPECT_GT(median("pipelined", "floor", "throughput"), 0);
}

TEST_F(Compare, AServerOfYourOwnGetsTimeToWarmUp) {
  // The marker appears only if the server lives for much longer than one measurement.
  const std::string marker = folder / "warm";
  const auto run = start("--only floor --scenario many --repeats 1",
                         {{"--server", "mine=(sleep 0.15; touch '" + marker +
                                           "') & '" FIBLOOP_BIN_DIR "/peer_epoll' --port 0"}});
  ASSERT_EQ(run.wait(110s), 0) << run.output() << run.errors();
  EXPECT_TRUE(fs::exists(marker));
}

TEST_F(Compare, AServersChildWithASessionOfItsOwnIsNotLeftBehind) {
  if (::prctl(PR_SET_CHILD_SUBREAPER, 0) != 0) GTEST_SKIP() << "qemu-user has no subreapers";
  const std::string ids = folder / "ids";
  const auto run = start("--only floor --scenario idle --duration 0.01",
                         {{"--server", "mine=setsid sleep 100 & echo $! >>'" + ids +
                                           "'; '" FIBLOOP_BIN_DIR "/peer_epoll' --port 0"}});
  ASSERT_EQ(run.wait(60s), 0) << run.output() << run.errors();
  std::ifstream file(ids);
  const std::vector<pid_t> children(std::istream_iterator<pid_t>(file), {});
  ASSERT_FALSE(children.empty());
  for (const pid_t child : children) EXPECT_EQ(::kill(child, 0), -1);
}

TEST_F(Compare, ARateIsMeasuredBesideTheFloorEvenIfThatHasNoRow) {
  const auto run = start("--only stage5-epoll --scenario pipelined");
  ASSERT_EQ(run.wait(110s), 0) << run.output() << run.errors();
  EXPECT_EQ(saved().at("servers").size(), 1U);
  EXPECT_GT(median("pipelined", "stage5-epoll", "throughput_to_floor"), 0);
  EXPECT_THAT(run.output(), HasSubstr("/ floor"));
}

TEST_F(Compare, ListsAMissingServerAsSkippedAndABrokenOneAsFailed) {
  copy(program, folder);
  program = folder / "fibbench";
  create_symlink(fs::path(FIBLOOP_BIN_DIR "/peer_epoll"), folder / "peer_epoll");
  std::ofstream(folder / "stage1_blocking") << "#!/bin/sh\necho out of order >&2\nexit 3\n";
  permissions(folder / "stage1_blocking", fs::perms::owner_all);

  const auto run = start("--only stage1,floor,go --scenario single --duration 0.02");
  EXPECT_EQ(run.wait(110s), 1);
  EXPECT_THAT(run.output(), HasSubstr("Skipped go, which is not built: install golang-go"));
  EXPECT_THAT(saved().at("scenarios").at("single").at("results").at("stage1").at("failure"),
              HasSubstr("out of order"));
  EXPECT_GT(median("single", "floor", "throughput"), 0);
}

TEST_F(Compare, RefusesBadArgumentsBeforeMeasuring) {
  const std::pair<const char*, const char*> cases[] = {
      {"--html /no/such/folder/page.html", "cannot write /no/such/folder/page.html"},
      {"--json /tmp", "Is a directory"},
      {"--json same.json --html ./same.json", "the same file"},
      {"--html same.svg --chart ./same.svg", "the same file"},
      {"--chart /no/such/folder/chart.svg", "cannot write /no/such/folder/chart.svg"},
      {"--server mine", "must be NAME=COMMAND"},
      {"--server floor=true", "a server named floor already"},
      {"--server mine=/no/such/server", "cannot start mine"},
      {"--only stage0", "choose from stage1, stage2"},
      {"--scenario stage1", "choose from heavy, idle"},
      {"--only stage1 --scenario waiting", "simulates I/O"}};
  for (const auto& [options, cause] : cases) {
    const auto run = start(options);
    EXPECT_EQ(run.wait(60s), 1) << options;
    EXPECT_THAT(run.errors(), HasSubstr(cause));
    EXPECT_EQ(run.output(), "");
    EXPECT_TRUE(is_empty(folder));
  }
}

TEST_F(Compare, ARunWithoutTheChartsScenarioKeepsTheEarlierChartAndSaysSo) {
  const fs::path chart = folder / "chart.svg";
  std::ofstream(chart) << "earlier";
  const auto run = start("--only floor --scenario idle --duration 0.01", {{"--chart", chart}});
  ASSERT_EQ(run.wait(60s), 0);
  EXPECT_THAT(run.output(), HasSubstr("needs the scenario holding"));
  EXPECT_EQ(support::read_file(chart), "earlier");
}

TEST_F(Compare, WritesThroughASymbolicLink) {
  std::ofstream(folder / "real.json") << "earlier";
  create_symlink(folder / "real.json", result);
  ASSERT_EQ(start("--only floor --scenario idle --duration 0.01").wait(60s), 0);
  EXPECT_TRUE(is_symlink(result));
  EXPECT_EQ(saved().at("version"), 1);
}

TEST_F(Compare, AnInterruptedRunKeepsTheEarlierResultAndLeavesNoServer) {
  for (const int signal : {SIGINT, SIGKILL}) {
    std::ofstream(result) << "\"earlier\"";
    const auto run = start("--only stage2 --scenario idle --duration 60");
    const auto deadline = bench::Clock::now() + 60s;
    const auto in_time = [&] { return std::this_thread::yield(), bench::Clock::now() < deadline; };
    const auto runs_stage = [](pid_t id) {
      std::error_code ended;
      return fs::read_symlink(fmt::format("/proc/{}/exe", id), ended).filename() ==
             "stage2_generators";
    };
    pid_t server = 0;
    while (!runs_stage(server) && in_time()) {
      server = bench::family_of(run.id()).back();
    }
    ASSERT_TRUE(runs_stage(server));

    run.signal(signal);
    EXPECT_EQ(run.wait(60s), 128 + signal);
    while (runs_stage(server) && in_time()) continue;
    EXPECT_FALSE(runs_stage(server));
    EXPECT_EQ(saved(), "earlier");
    EXPECT_EQ(std::distance(fs::directory_iterator(folder), {}), 1);
  }
}

}  // namespace
