// A capstone, its workers and a real Redis, with each of them failing in turn.

#include <csignal>

#include <gmock/gmock.h>

#include <capstone/remote_protocol.hpp>
#include <databases/database.hpp>
#include <support/observe.hpp>

namespace {
using namespace fibloop;
using namespace std::chrono_literals;
using support::ask;
using support::eventually;
using support::patience;
using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;
namespace remote = capstone::remote;

constexpr const char* program = FIBLOOP_BIN_DIR "/capstone";
constexpr std::string_view endless = "70\n";

struct Worker : bench::Process {
  Worker(const std::string& url, const std::string& max_n)
      : Process({{program, "--worker", url, "--workers", "1", "--max-n", max_n}}) {
    wait_for_line("working for ", patience);
  }
};

class Remote : public testing::Test {
 protected:
  void SetUp() override {
    if (!database.restart()) GTEST_SKIP() << "needs redis-tools";
  }

  bench::Server start_server() const {
    return bench::Server({{program, "--port", "0", "--offload", database.url(), "--max-n", "93"}});
  }
  Worker start_worker(const std::string& max_n = "93") const { return {database.url(), max_n}; }

  static std::string stream_for(int n) {
    return remote::jobs_key(capstone::lanes[capstone::lane_of(n)]);
  }
  std::int64_t queued() {
    std::int64_t count = 0;
    for (const auto& lane : capstone::lanes) {
      count += await(redis.command("XLEN", remote::jobs_key(lane))).integer();
    }
    return count;
  }
  /// Of the jobs in the lane of `n`.
  std::int64_t taken(int n = 70) {
    return await(redis.command("XPENDING", stream_for(n), remote::group))[0].integer();
  }
  std::vector<redis::Reply> result_lists() {
    return await(redis.command("KEYS", remote::results_key("*"))).items();
  }
  /// The fields of the oldest job in the lane of `n`, once there is one.
  redis::Reply oldest_job(int n = 30) {
    EXPECT_TRUE(eventually([&] { return queued() > 0; }));
    return await(redis.command("XRANGE", stream_for(n), "-", "+"))[0][1];
  }
  void pose_as_a_worker() { await(redis.command("SET", remote::alive_key, 1)); }

  bench::Database database{"redis"};
  Loop loop;
  redis::Client redis{database.url()};
};

TEST_F(Remote, ServersShareWorkersAndEachClientGetsItsOwnReplies) {
  const Worker first = start_worker();
  const Worker second = start_worker();
  const std::array servers{start_server(), start_server()};
  const std::array answers{"6765", "10946", "17711", "28657", "46368", "75025"};

  std::vector<bench::Connection> clients;
  for (int index = 0; index < 60; ++index) {
    clients.emplace_back(servers[index % 2].address())
        .send(fmt::format("{}\n1\n{}\n", 20 + index % 6, 20 + index / 10));
  }
  for (int index = 0; index < 60; ++index) {
    EXPECT_EQ(clients[index].read_line(patience), answers[index % 6]);
    EXPECT_EQ(clients[index].read_line(patience), "1");
    EXPECT_EQ(clients[index].read_line(patience), answers[index / 10]);
  }
  EXPECT_EQ(queued(), 0);
  EXPECT_EQ(taken(20), 0);
  EXPECT_TRUE(result_lists().empty());
}

TEST(RemoteOverTls, JobsGoThroughARedisThatIsVerifiedAndNoOther) {
  const auto database = bench::Database::start("rediss");
  if (!database) GTEST_SKIP() << "needs redis-tools";
  const Worker worker(database->url("localhost"), "93");
  const bench::Server server({{program, "--port", "0", "--offload", database->url("localhost")}});
  EXPECT_THAT(support::replies_to(server, "25\n30\n"), testing::ElementsAre("75025", "832040"));

  const bench::Process misled({{program, "--worker", database->url("127.0.0.1")}});
  EXPECT_TRUE(eventually([&] { return support::occurrences(misled.errors(), "mismatch") > 0; }));
  EXPECT_THAT(misled.errors(), Not(HasSubstr(database->password())));
}

TEST_F(Remote, AShortJobOvertakesALongOneWhichStopsWhenItsClientResets) {
  const Worker worker = start_worker();
  const bench::Server server = start_server();
  bench::Connection leaver(server.address());
  leaver.send(endless);
  ASSERT_TRUE(eventually([&] { return taken() == 1; }));
  EXPECT_THAT(support::replies_to(server, "25\n30\n"), testing::ElementsAre("75025", "832040"));

  leaver.reset();
  EXPECT_TRUE(eventually([&] { return !support::keeps_busy(worker, support::a_while); }));
  EXPECT_TRUE(result_lists().empty());
  EXPECT_EQ(worker.errors(), "");
}

TEST_F(Remote, ThePasswordMayComeFromTheEnvironment) {
  const Worker worker = start_worker();
  const bench::Server server({{"env", "REDISCLI_AUTH=" + database.password(), program, "--port",
                               "0", "--offload", "redis://" + redis.address()}});
  EXPECT_THAT(support::replies_to(server, "20\n"), testing::ElementsAre("6765"));
}

TEST_F(Remote, AKilledWorkersJobIsClaimedButASlowWorkersIsNot) {
  const Worker slow = start_worker();
  const bench::Server server = start_server();
  bench::Connection patient(server.address());
  patient.send(endless);
  ASSERT_TRUE(eventually([&] { return taken() == 1; }));

  const Worker victim = start_worker();
  bench::Connection client(server.address());
  client.send("42\n");
  ASSERT_TRUE(eventually([&] { return taken() == 2; }));
  victim.signal(SIGKILL);

  // The endless job is the older one. Had it been claimed, the heir would never get to the other.
  const Worker heir = start_worker();
  EXPECT_EQ(client.read_line(100s), "267914296");
  EXPECT_EQ(queued(), 1);
  EXPECT_EQ(taken(), 1);
}

TEST_F(Remote, WithNoWorkerClientsGetAnErrorUntilOneStarts) {
  const bench::Server server = start_server();
  bench::Connection client(server.address());
  EXPECT_EQ(ask(client, "30"), "error: no worker is running");
  EXPECT_EQ(ask(client, "10"), "55");
  EXPECT_TRUE(eventually([&] { return queued() == 0; }));

  const Worker worker = start_worker();
  EXPECT_EQ(ask(client, "30"), "832040");

  client.send(endless);
  ASSERT_TRUE(eventually([&] { return taken() == 1; }));
  worker.signal(SIGKILL);
  EXPECT_EQ(client.read_line(patience), "error: no worker is running");
  EXPECT_TRUE(eventually([&] { return queued() == 0 && taken() == 0; }));
}

TEST_F(Remote, WithRedisDownClientsGetAnErrorAndServiceResumes) {
  const Worker busy = start_worker();
  const bench::Server server = start_server();
  bench::Connection client(server.address());
  client.send(endless);
  ASSERT_TRUE(eventually([&] { return taken() == 1; }));
  const Worker idle = start_worker();

  database.kill();
  EXPECT_EQ(client.read_line(patience), "error: the job queue is out of reach");
  EXPECT_EQ(ask(client, "30"), "error: the job queue is out of reach");
  EXPECT_EQ(ask(client, "10"), "55");
  ASSERT_TRUE(support::logs(idle, "trying again"));

  ASSERT_TRUE(database.restart());
  EXPECT_TRUE(eventually([&] { return ask(client, "30") == "832040"; }));
  EXPECT_EQ(support::occurrences(server.errors(), "\n"), 2) << server.errors();
  EXPECT_THAT(server.errors() + idle.errors() + idle.output(), Not(HasSubstr(database.password())));
}

TEST_F(Remote, ClientsCannotTakeTheDescriptorsThatReachRedis) {
  const Worker worker = start_worker();
  const bench::Server server(
      {.command = {program, "--port", "0", "--offload", database.url()}, .descriptor_limit = 32});
  std::vector<bench::Connection> clients = support::crowd(server, 40);
  ASSERT_TRUE(support::logs(server, "out of descriptors"));
  EXPECT_EQ(clients[0].read_line(patience), "55");
  EXPECT_EQ(ask(clients[0], "20"), "6765");
}

TEST_F(Remote, AFrozenRedisHangsNoClient) {
  const Worker worker = start_worker();
  const bench::Server server = start_server();
  bench::Connection client(server.address());
  EXPECT_EQ(ask(client, "20"), "6765");
  database.process().signal(SIGSTOP);
  EXPECT_EQ(ask(client, "21"), "error: the job queue is out of reach");
  database.process().signal(SIGCONT);

  std::string reply;
  EXPECT_TRUE(eventually([&] { return !(reply = ask(client, "22")).starts_with("error"); }));
  EXPECT_EQ(reply, "17711");
}

TEST_F(Remote, ABatchHearsOfAnOutageOnceAndNotJobByJob) {
  const bench::Server server = start_server();
  bench::Connection client(server.address());
  for (const std::string cause : {"no worker is running", "the job queue is out of reach"}) {
    if (cause.ends_with("reach")) database.process().signal(SIGSTOP);
    // At a heartbeat for each few, the last would come after minutes.
    constexpr int batch = 1000;
    for (int sent = 0; sent < batch; ++sent) client.send("30\n");
    const auto deadline = bench::Clock::now() + patience;
    for (int count = 0; count < batch; ++count) {
      ASSERT_EQ(client.read_line(deadline - bench::Clock::now()), "error: " + cause);
    }
  }
  database.process().signal(SIGCONT);
}

TEST_F(Remote, AWorkerStopsComputingAJobThatRedisHasLost) {
  const Worker worker = start_worker();
  const bench::Server server = start_server();
  bench::Connection client(server.address());
  client.send(endless);
  ASSERT_TRUE(eventually([&] { return taken() == 1; }));
  await(redis.command("FLUSHALL"));
  EXPECT_TRUE(eventually([&] { return !support::keeps_busy(worker, support::a_while); }));
}

TEST_F(Remote, AServerThatWasPausedDoesNotBlameRedis) {
  pose_as_a_worker();
  const bench::Server server = start_server();
  bench::Connection client(server.address());
  client.send("30\n");
  oldest_job();
  ASSERT_TRUE(eventually([&] {
    return await(redis.command("INFO", "clients")).text().find("blocked_clients:1") !=
           std::string::npos;
  }));
  server.signal(SIGSTOP);
  const Worker worker = start_worker();
  std::this_thread::sleep_for(remote::heartbeat + remote::patience);
  server.signal(SIGCONT);
  EXPECT_EQ(client.read_line(patience), "832040");
  EXPECT_EQ(server.errors(), "");
}

TEST_F(Remote, AJobPastTheServersLimitGetsAnErrorAndLightRequestsGoOn) {
  pose_as_a_worker();
  const bench::Server server(
      {{program, "--port", "0", "--offload", database.url(), "--workers", "1024"}});
  std::string batch;
  for (int job = 0; job < 1024; ++job) batch += "20\n";
  std::vector<bench::Connection> greedy;
  while (greedy.size() < 16) greedy.emplace_back(server.address()).send(batch);
  ASSERT_TRUE(eventually([&] { return queued() == 16'384; }));

  bench::Connection client(server.address());
  EXPECT_EQ(ask(client, "20"), "error: 16384 jobs are waiting already");
  EXPECT_EQ(ask(client, "10"), "55");
}

TEST_F(Remote, AJobThatVanishesGetsAnError) {
  pose_as_a_worker();
  const bench::Server server = start_server();
  bench::Connection client(server.address());
  client.send("30\n");
  oldest_job();
  await(redis.command("DEL", stream_for(30)));
  EXPECT_EQ(client.read_line(patience), "error: the job queue has lost the job");
}

TEST_F(Remote, AMalformedResultNeverReachesAClient) {
  pose_as_a_worker();
  const bench::Server server = start_server();
  bench::Connection client(server.address());
  for (const std::string rest :
       {" 30 832040\n1", " 31 1346269", " 30 ", "", " 30 -1", " 30 99999999999999999999"}) {
    client.send("30\n");
    const redis::Reply job = oldest_job();
    redis.command("DEL", stream_for(30)).detach();
    await(redis.command("RPUSH", remote::results_key(job[3].text()), "junk", "999 30 1",
                        job[5].text() + rest));
    EXPECT_EQ(client.read_line(patience), "error: a worker sent a malformed result") << rest;
  }
}

TEST_F(Remote, AWorkerRefusesMalformedJobsAndThoseAboveItsLimit) {
  await(redis.command("XADD", stream_for(25), "*", "colour", "red"));
  const Worker worker = start_worker("25");
  const bench::Server server = start_server();
  EXPECT_THAT(support::replies_to(server, "70\n25\n"),
              testing::ElementsAre("error: n is above the worker's --max-n", "75025"));
  EXPECT_EQ(queued(), 0);
}

TEST_F(Remote, AJobIsWithdrawnWithItsClientAndAResultWithoutAServerExpires) {
  pose_as_a_worker();
  const bench::Server server = start_server();
  bench::Connection leaver(server.address());
  leaver.send(endless);
  oldest_job(70);
  leaver.reset();
  EXPECT_TRUE(eventually([&] { return queued() == 0; }));

  bench::Connection client(server.address());
  client.send("20\n");
  oldest_job(20);
  server.signal(SIGKILL);
  ASSERT_TRUE(server.wait(30s));
  const Worker worker = start_worker();
  ASSERT_TRUE(eventually([&] { return queued() == 0; }));
  const auto life = await(redis.command("PTTL", result_lists().at(0).text())).integer();
  EXPECT_GT(life, 0);
  EXPECT_LE(life, remote::result_lifetime.count());
}

TEST_F(Remote, AWorkerFinishesItsJobOnSigterm) {
  const Worker worker = start_worker();
  const bench::Server server = start_server();
  bench::Connection client(server.address());
  client.send("37\n");
  ASSERT_TRUE(eventually([&] { return taken(37) == 1 || client.read_line(0s); }));
  worker.signal(SIGTERM);
  EXPECT_EQ(worker.wait(patience), 0);
  EXPECT_EQ(queued(), 0);
}

TEST(RemoteOptions, ABadUrlIsRefusedWithoutItsPassword) {
  for (const char* option : {"--offload", "--worker"}) {
    for (const char* url : {"redis://:secret@host:port", "redis:/:secret@host", ":secret@host"}) {
      const bench::Process process({{program, "--port", "0", option, url}});
      EXPECT_EQ(process.wait(patience), 1);
      EXPECT_THAT(process.errors(), StartsWith("capstone: bad URL"));
      EXPECT_THAT(process.errors(), Not(HasSubstr("secret")));
    }
  }
}

}  // namespace
