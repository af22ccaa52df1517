// What the capstone does beyond the server contract, seen from outside its real program.

#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include <csignal>

#include <fmt/format.h>
#include <gmock/gmock.h>
#include <nlohmann/json.hpp>

#include <fibloop/loop/backend.hpp>
#include <fibloop/os/process.hpp>
#include <support/files.hpp>
#include <support/observe.hpp>
#include <support/weigh.hpp>

namespace {

using namespace std::chrono_literals;
using namespace support;
using namespace testing;
using bench::Connection;
using bench::Server;
using Words = std::vector<std::string>;

constexpr int requests_lost = 3;

/// It allows fibonacci(93), which keeps a worker busy for longer than any test lasts.
bench::Launch capstone(const Words& options) {
  Words command{std::string(FIBLOOP_BIN_DIR) + "/capstone", "--port", "0", "--max-n", "93"};
  command.insert(command.end(), options.begin(), options.end());
  return support::to_be_weighed({.command = command});
}

/// Returns once the server has read the requests, which the reply to a light one before them shows.
Connection client_awaiting(const Server& server, const std::string& requests) {
  Connection client(server.address());
  EXPECT_EQ(ask(client, "10\n" + requests), "55");
  return client;
}

bool refuses_connections(const Server& server) {
  return eventually([&] {
    try {
      const Connection client(server.address());
      return false;
    } catch (const std::system_error& error) {
      return error.code() == std::errc::connection_refused;
    }
  });
}

bool is_closed_cleanly(Connection& client) { return !client.read_line(patience) && client.ended(); }

/// Waits for the server's one worker process, and returns its id.
pid_t worker_of(const Server& server) {
  pid_t worker = 0;
  const bool found = eventually([&] {
    const std::filesystem::directory_iterator threads(fmt::format("/proc/{}/task", server.id()));
    return std::ranges::any_of(threads, [&](const auto& thread) {
      return static_cast<bool>(std::ifstream(thread.path() / "children") >> worker);
    });
  });
  if (!found) throw std::runtime_error("the server has no worker process");
  return worker;
}

bool has_ended(pid_t process) {
  std::string status;
  std::getline(std::ifstream(fmt::format("/proc/{}/stat", process)), status);
  return status.empty() || occurrences(status, ") Z ") > 0;
}

std::string repeated(std::string_view line, int count) {
  std::string lines;
  for (; count > 0; --count) lines += line;
  return lines;
}

/// Stops the server, so that it finds all that `action` does waiting for it at once.
void while_stopped(const Server& server, const std::function<void()>& action) {
  server.signal(SIGSTOP);
  ASSERT_TRUE(reaches_state(server, 'T'));
  action();
  server.signal(SIGCONT);
}

/// How often its main thread has gone to sleep.
long sleeps_of(const Server& server) {
  const std::string status = read_file(fmt::format("/proc/{}/status", server.id()));
  const std::string field = "\nvoluntary_ctxt_switches:";
  return std::stol(status.substr(status.find(field) + field.size()));
}

class Offloading : public TestWithParam<std::string> {
 protected:
  static bench::Launch with(Words options) {
    options.insert(options.end(), {"--offload", GetParam()});
    return capstone(options);
  }
};
INSTANTIATE_TEST_SUITE_P(To, Offloading, Values("threads", "processes"),
                         [](const auto& mode) { return mode.param; });

TEST_P(Offloading, LightRepliesOvertakeFourHeavyClients) {
  const Server server(with({"--workers", "1"}));
  std::vector<Connection> heavy;
  while (heavy.size() < 4) heavy.push_back(client_awaiting(server, "40\n93"));
  Connection light(server.address());
  for (int count = 0; count < 20; ++count) ASSERT_EQ(ask(light, "10"), "55");
  EXPECT_EQ(heavy.back().read_line(0s), std::nullopt);
}

TEST_P(Offloading, AShorterJobDoesNotWaitForLongOnes) {
  const Server server(with({"--workers", "1"}));
  std::vector<Connection> heavy;
  while (heavy.size() < 4) heavy.push_back(client_awaiting(server, "93"));
  EXPECT_THAT(replies_to(server, "25\n30\n"), ElementsAre("75025", "832040"));
}

TEST_P(Offloading, ByDefaultEveryCoreHasAWorker) {
  const Server server(with({"--narrate"}));
  std::vector<Connection> heavy;
  while (std::ssize(heavy) < fibloop::os::usable_cores()) {
    heavy.push_back(client_awaiting(server, "93"));
  }
  EXPECT_TRUE(eventually([&] { return occurrences(server.errors(), "runs job") == heavy.size(); }))
      << server.errors();
}

TEST_P(Offloading, AComputationStopsWhenItsClientResets) {
  const Server server(with({"--workers", "1"}));
  Connection leaver = client_awaiting(server, "93");
  ASSERT_TRUE(keeps_busy(server));
  leaver.reset();
  EXPECT_TRUE(eventually([&] { return !keeps_busy(server, a_while); }));
  EXPECT_THAT(replies_to(server, "25\n"), ElementsAre("75025"));
  EXPECT_EQ(complaints(server), "");
}

TEST_P(Offloading, RepliesStayInOrderWithSeveralWorkers) {
  const Server server(with({"--workers", "4"}));
  EXPECT_THAT(replies_to(server, "32\n20\n1\n30\nx\n21\n25\n20\n10"),
              ElementsAre("2178309", "6765", "1", "832040", StartsWith("error"), "10946", "75025",
                          "6765", "55"));
}

TEST_P(Offloading, OneClientQueuesOnlyAFewJobsWhichItsResetDrops) {
  const Server server(with({"--workers", "1", "--narrate"}));
  const Connection occupier = client_awaiting(server, "93");
  Connection greedy = client_awaiting(server, "40\n40\n40\n40\n40\n40");
  EXPECT_EQ(occurrences(server.errors(), "hands fibonacci(40)"), 2U);
  greedy.reset();
  EXPECT_TRUE(eventually([&] { return occurrences(server.errors(), "withdraws job") == 2; }));
  EXPECT_EQ(occurrences(server.errors(), "hands fibonacci(40)"), 2U);
}

TEST_P(Offloading, AFailedWriteDropsTheClientsQueuedJobs) {
  const Server server(with({"--workers", "1", "--narrate"}));
  const Connection occupier = client_awaiting(server, "93");
  server.signal(SIGSTOP);  // So that the client has gone before the first reply is written.
  {
    Connection gone(server.address());
    gone.send("10\n40\n40\n");
    gone.reset();
  }
  server.signal(SIGCONT);
  EXPECT_TRUE(eventually([&] { return occurrences(server.errors(), "withdraws job") == 2; }));
}

TEST_P(Offloading, AnIdleClientIsClosedButNotOneThatWaitsForAWorker) {
  const Server server(with({"--idle-timeout", "0.5"}));
  Connection waiting = client_awaiting(server, "93");
  const auto start = bench::Clock::now();
  Connection idle(server.address());
  EXPECT_TRUE(is_closed_cleanly(idle));
  EXPECT_GE(bench::Clock::now() - start, 500ms);
  EXPECT_EQ(waiting.read_line(10ms), std::nullopt);
  EXPECT_FALSE(waiting.ended());
}

TEST_P(Offloading, SigtermDeliversRepliesInFlightAndDoesNotWaitOutTheGracePeriod) {
  const Server server(with({"--grace", "1000"}));
  Connection idle = client_awaiting(server, "");
  Connection waiting = client_awaiting(server, "36\n1");
  server.signal(SIGTERM);
  EXPECT_EQ(waiting.read_line(patience), "14930352");
  EXPECT_EQ(waiting.read_line(patience), "1");
  EXPECT_TRUE(is_closed_cleanly(waiting));
  EXPECT_TRUE(is_closed_cleanly(idle));
  EXPECT_EQ(server.wait(patience), 0);
}

TEST_P(Offloading, SigtermRefusesNewClientsAndClosesIdleOnesAtOnceAndSigintThenEndsIt) {
  const Server server(with({"--grace", "1000"}));
  Connection idle = client_awaiting(server, "");
  const Connection waiting = client_awaiting(server, "93");
  server.signal(SIGTERM);
  EXPECT_TRUE(is_closed_cleanly(idle));
  EXPECT_TRUE(refuses_connections(server));
  EXPECT_EQ(server.wait(0s), std::nullopt);
  server.signal(SIGINT);
  EXPECT_EQ(server.wait(patience), 0);
}

TEST_P(Offloading, AJobThatOutlastsTheGracePeriodAndRepeatedSigtermsDoNotDelayTheExit) {
  const Server server(with({"--grace", "0.3"}));
  const Connection waiting = client_awaiting(server, "93");
  const auto start = bench::Clock::now();
  EXPECT_TRUE(eventually([&] {
    server.signal(SIGTERM);
    return server.wait(10ms).has_value();
  }));
  EXPECT_GE(bench::Clock::now() - start, 300ms);
  EXPECT_EQ(server.wait(0s), requests_lost);
  EXPECT_THAT(server.errors(), HasSubstr("the grace period is over"));
}

TEST_P(Offloading, NarrationAndTheTraceShowTimersReactionsAndWorkers) {
  const TemporaryFolder folder;
  const Server server(with({"--narrate", "--trace", folder / "trace.json"}));
  ASSERT_THAT(replies_to(server, "25\n"), ElementsAre("75025"));
  server.signal(SIGTERM);
  ASSERT_EQ(server.wait(patience), 0);
  const std::string trace = nlohmann::json::parse(read_file(folder / "trace.json")).dump();
  for (const char* lane : {"timer [0-9]+", "promise reaction [0-9]+", "worker [0-9]+"}) {
    EXPECT_THAT(server.errors(), ContainsRegex(lane));
    EXPECT_THAT(trace, ContainsRegex(lane));
  }
}

TEST(Capstone, ALightRequestOvertakesABatchThatIsTooLightToOffload) {
  const Server server(capstone({"--narrate"}));
  Connection greedy = client_awaiting(server, "");
  Connection light = client_awaiting(server, "");
  while_stopped(server, [&] {
    greedy.send(repeated("19\n", 1000));
    light.send("7\n");
  });
  EXPECT_EQ(light.read_line(patience), "13");
  for (int count = 0; count < 1000; ++count) ASSERT_EQ(greedy.read_line(patience), "4181");
  const std::string log = server.errors();
  EXPECT_LE(occurrences(log.substr(0, log.find("computes fibonacci(7)")), "fibonacci(19)"), 10U);
}

TEST(Capstone, ClientsThatWaitForAWorkerDoNotWakeTheLoop) {
  const Server server(capstone({"--workers", "1"}));
  const Connection running = client_awaiting(server, "93");
  const Connection queued = client_awaiting(server, "93");
  ASSERT_TRUE(falls_asleep(server));
  const long before = sleeps_of(server);
  std::this_thread::sleep_for(a_while);
  EXPECT_LE(sleeps_of(server) - before, 2);
}

TEST(Capstone, ARequestThatArrivedWhileTheLoopWasBusyIsNotTakenForIdleness) {
  const Server server(capstone({"--idle-timeout", "0.5"}));
  Connection client = client_awaiting(server, "");
  while_stopped(server, [&] {
    client.send("10\n");
    std::this_thread::sleep_for(500ms);
  });
  EXPECT_EQ(client.read_line(patience), "55");
}

TEST(Capstone, SigtermAnswersTheClientsInTheBacklogEvenIfDescriptorsAreShort) {
  for (const int descriptors : {1000, 40}) {
    bench::Launch launch = capstone({"--grace", "1000"});
    launch.descriptor_limit = descriptors;
    const Server server(launch);
    std::vector<Connection> clients;
    while_stopped(server, [&] {
      clients = crowd(server, 300);
      for (Connection& client : clients) client.half_close();
      server.signal(SIGTERM);
    });
    for (Connection& client : clients) ASSERT_EQ(client.read_line(patience), "55");
    EXPECT_EQ(server.wait(patience), 0);
  }
}

/// A client whose replies, of 46 bytes each, are more than its kernel takes unread.
Connection client_with_a_backlog(const Server& server, int requests) {
  Connection client = client_awaiting(server, "");
  const int fixed_size = 64 * 1024;
  ::setsockopt(client.socket().number(), SOL_SOCKET, SO_RCVBUF, &fixed_size, sizeof fixed_size);
  client.send(repeated("x\n", requests));
  return client;
}

TEST(Capstone, ARequestAfterSigtermDoesNotCostAClientTheRepliesThatItHasYetToRead) {
  const Server server(capstone({"--grace", "1000"}));
  Connection client = client_with_a_backlog(server, 20'000);
  server.signal(SIGTERM);
  EXPECT_EQ(server.wait(500ms), std::nullopt);
  client.send("x\n");
  int replies = 0;
  while (client.read_line(patience)) ++replies;
  EXPECT_THAT(replies, AnyOf(20'000, 20'001));
  EXPECT_EQ(server.wait(patience), 0);
}

TEST(Capstone, RepliesThatAClientNeverTakesAfterSigtermShowInTheExitCode) {
  for (const Words& limits :
       {Words{"--grace", "0.5"}, {"--grace", "1000", "--idle-timeout", "1"}}) {
    const Server server(capstone(limits));
    const Connection deaf = client_with_a_backlog(server, 20'000);
    server.signal(SIGTERM);
    EXPECT_EQ(server.wait(patience), requests_lost) << limits.back();
  }
}

TEST(Capstone, AClientThatReadsSteadilyIsNotIdle) {
  const Server server(capstone({"--idle-timeout", "1"}));
  Connection client = client_with_a_backlog(server, 40'000);
  for (int count = 0; count < 40'000; ++count) {
    ASSERT_TRUE(client.read_line(patience)) << count;
    if (count % 1000 == 0) std::this_thread::sleep_for(75ms);
  }
  EXPECT_EQ(ask(client, "10"), "55");
}

TEST(Capstone, TheExitCodeIsZeroIfTheGracePeriodCostsNoRequest) {
  const Server server(capstone({"--grace", "0.05"}));
  const Connection lingering = client_awaiting(server, "");
  server.signal(SIGTERM);
  EXPECT_EQ(server.wait(patience), 0) << server.errors();
}

TEST(Capstone, TheGracePeriodHoldsWhileTheLoopComputes) {
  const Server server(capstone({"--offload", "off", "--grace", "0"}));
  const Connection client = client_awaiting(server, "93");
  ASSERT_TRUE(keeps_busy(server));
  server.signal(SIGTERM);
  EXPECT_EQ(server.wait(patience), requests_lost);
  EXPECT_THAT(server.errors(), HasSubstr("the grace period is over"));
}

TEST(Capstone, TheGracePeriodHoldsWhileNarrationFillsAPipe) {
  const TemporaryFolder folder;
  const std::string pipe = folder / "log";
  ASSERT_EQ(::mkfifo(pipe.c_str(), 0600), 0);
  bench::Launch launch = capstone({"--narrate", "--grace", "0"});
  launch.command.insert(launch.command.begin(), {"sh", "-c", R"(exec "$@" 2<>"$0")", pipe});
  const Server server(launch);
  Connection client = client_awaiting(server, "");
  client.send(repeated("1\n", 10'000));
  server.signal(SIGTERM);
  EXPECT_EQ(server.wait(patience), requests_lost);
}

TEST(Capstone, Sigusr1PrintsTheTasksAndServingGoesOn) {
  const Server server(capstone({}));
  const Connection waiting = client_awaiting(server, "93");
  server.signal(SIGUSR1);
  ASSERT_TRUE(logs(server, "session.cpp"));
  EXPECT_THAT(server.errors(), ContainsRegex("main.cpp[^\n]* has waited "));
  EXPECT_THAT(replies_to(server, "10\n"), ElementsAre("55"));
}

TEST(Processes, AJobSurvivesSignalsThatReachItsWorkerToo) {
  const Server server(capstone({"--offload", "processes", "--workers", "1", "--grace", "1000"}));
  Connection client(server.address());
  ASSERT_EQ(ask(client, "20"), "6765");
  const pid_t worker = worker_of(server);
  ::kill(worker, SIGSTOP);  // So that the job cannot end first.
  ASSERT_EQ(ask(client, "10\n25"), "55");
  server.signal(SIGTERM);
  for (const int signal : {SIGTERM, SIGUSR1, SIGCONT}) ::kill(worker, signal);
  EXPECT_EQ(client.read_line(patience), "75025");
  EXPECT_EQ(server.wait(patience), 0);
}

TEST(Processes, TheWorkerIsNicerThanTheServer) {
  const Server server(capstone({"--offload", "processes"}));
  const Connection client = client_awaiting(server, "93\n");
  const int ours = ::getpriority(PRIO_PROCESS, 0);
  EXPECT_EQ(::getpriority(PRIO_PROCESS, worker_of(server)), std::min(ours + 3, 19));
  EXPECT_EQ(::getpriority(PRIO_PROCESS, server.id()), ours);
}

TEST(Capstone, KillingAWorkerGivesItsClientAnErrorLineAndTheNextRequestSucceeds) {
  const Server server(capstone({"--offload", "processes", "--workers", "1"}));
  Connection client = client_awaiting(server, "93");
  ::kill(worker_of(server), SIGKILL);
  EXPECT_EQ(client.read_line(patience), "error: the worker process was killed by signal 9");
  EXPECT_EQ(ask(client, "25"), "75025");
}

TEST(Capstone, NoWorkerIsLeftBehindHoweverItEnds) {
  for (const int signal : {SIGTERM, SIGINT, SIGKILL}) {
    const Server server(capstone({"--offload", "processes", "--workers", "1", "--grace", "0"}));
    const Connection client = client_awaiting(server, "93");
    ASSERT_TRUE(keeps_busy(server));
    const pid_t worker = worker_of(server);
    server.signal(signal);
    EXPECT_TRUE(eventually([&] { return has_ended(worker); })) << "signal " << signal;
  }
}

TEST(Capstone, AClientThatNeverReadsCannotGrowIt) {
  const Server server(capstone({}));
  const std::string requests = repeated("x\n", 2048);  // The longest replies for the fewest bytes.
  ASSERT_EQ(replies_to(server, requests).size(), requests.size() / 2);
  const auto before = static_cast<std::int64_t>(bench::memory_used(server.id()));

  Connection deaf(server.address());
  std::size_t sent = 0;
  while (deaf.send(requests, a_while) == requests.size()) ASSERT_LT(sent += 4096, 100'000'000U);
  ASSERT_TRUE(eventually([&] { return !keeps_busy(server, a_while); }));
  const auto growth = static_cast<std::int64_t>(bench::memory_used(server.id())) - before;
  RecordProperty("growth", std::to_string(growth));
  EXPECT_LT(growth, 500'000);
  EXPECT_THAT(replies_to(server, "10\n"), ElementsAre("55"));
}

TEST(Capstone, WithOffloadOffAStallIsReportedWhileItLasts) {
  const Server server(capstone({"--offload", "off"}));
  const Connection client = client_awaiting(server, "93");
  EXPECT_TRUE(logs(server, "stall: fibonacci(93) has blocked the loop for")) << server.errors();
}

TEST(Capstone, ServesAndShutsDownOnEveryBackend) {
  for (const std::string& backend : fibloop::backend_names()) {
    const Server server(capstone({"--backend", backend}));
    EXPECT_THAT(replies_to(server, "25\n10\n"), ElementsAre("75025", "55")) << backend;
    server.signal(SIGTERM);
    EXPECT_EQ(server.wait(patience), 0) << backend;
    EXPECT_EQ(server.errors(), "") << backend;
  }
}

TEST(Capstone, ABadOptionIsRefusedInOneLineThatNamesIt) {
  for (const Words& option :
       {Words{"--backend", "kqueue"}, Words{"--offload", "gpu"}, Words{"--workers", "0"},
        Words{"--offload-from", "95"}, Words{"--grace", "-1"}, Words{"--idle-timeout", "soon"}}) {
    const bench::Process process(capstone(option));
    EXPECT_THAT(process.wait(patience), Optional(AnyOf(1, 2)));
    EXPECT_THAT(process.errors(), MatchesRegex("[^\n]*" + option.front() + "[^\n]*\n"));
  }
}

}  // namespace
