// The thread pool, the process pool, and the files that use a pool.

#include <sys/resource.h>

#include <csignal>
#include <latch>

#include <common/fibloop/loop/fixture.hpp>
#include <fibloop/work/files.hpp>
#include <fibloop/work/process_pool.hpp>
#include <support/files.hpp>

namespace runtime_test {
namespace {

class Pools : public LoopTest {
 protected:
  /// Returns once a worker runs the job, which lasts until `release` is counted down.
  Promise<int> occupy(ThreadPool& pool, OnCancel on_cancel = OnCancel::wait) {
    const auto job = pool.submit(
        [latches = latches] {
          latches->started.count_down();
          latches->release.wait();
          return 1;
        },
        on_cancel);
    latches->started.wait();
    return job;
  }

  struct Latches {
    std::latch started{1};
    std::latch release{1};
  };
  std::shared_ptr<Latches> latches = std::make_shared<Latches>();  // A job may outlive the test.
  std::latch& release = latches->release;
};

TEST_F(Pools, WorkersStartOnDemandUpToTheLimit) {
  ThreadPool pool({.workers = 2});
  const auto worker_id = [] { return std::this_thread::get_id(); };
  const auto first = await(pool.submit(worker_id));
  EXPECT_NE(first, std::this_thread::get_id());
  EXPECT_EQ(await(pool.submit(worker_id)), first);

  occupy(pool).detach();
  std::vector<Promise<std::thread::id>> jobs;
  while (jobs.size() < 20) jobs.push_back(pool.submit(worker_id));
  const auto others = await(all(jobs));
  EXPECT_NE(others.front(), first);
  EXPECT_THAT(others, testing::Each(others.front()));
  release.count_down();
}

TEST_F(Pools, ALowPriorityIsTheWorkersAloneAndNotTheLoops) {
  const auto niceness = [] { return ::getpriority(PRIO_PROCESS, 0); };
  const int before = niceness();
  ThreadPool pool({.low_priority = true});
  EXPECT_EQ(await(pool.submit(niceness)), 19);
  EXPECT_EQ(niceness(), before);
}

TEST_F(Pools, EachResultReachesItsOwnCallerOnTheLoopsThread) {
  ThreadPool pool({.workers = 4});
  int answered = 0;
  std::atomic<int> ran = 0;
  for (int n = 0; n < 1000; ++n) {
    const auto job = pool.submit([&, n] {
      ++ran;
      return std::make_unique<int>(n);
    });
    job.then([&, n](std::unique_ptr<int> result) {
         answered += static_cast<int>(*result == n && Loop::existing() == &*loop);
       })
        .detach();
    if (n % 2 == 0) job.cancel();
  }
  loop->run();
  EXPECT_GE(answered, 500);
  EXPECT_EQ(answered, ran);  // One that was cancelled too late is delivered.
}

TEST_F(Pools, JobsWaitInOrderInABoundedQueueAndACancelledOneNeverRuns) {
  ThreadPool pool({.workers = 1, .max_queued = 3});
  occupy(pool).detach();
  pool.submit(noting("a")).detach();
  const auto cancelled = pool.submit(noting("cancelled"));
  pool.submit(noting("b")).detach();
  EXPECT_THROW(await(pool.submit(noting("refused"))), QueueFull);
  cancelled.cancel();
  pool.submit(noting("c")).detach();
  release.count_down();
  loop->run();
  EXPECT_EQ(log, "a b c");
}

TEST_F(Pools, AJobThatThrowsFailsAlone) {
  ThreadPool pool({.workers = 1});
  const auto failing = pool.submit([] { fail_with("oops"); });
  EXPECT_EQ(await(pool.submit([] { return 1; })), 1);
  EXPECT_EQ(error_of(failing), "oops");
}

TEST_F(Pools, ShutdownFinishesRunningJobsAndFailsWaitingOnes) {
  ThreadPool pool({.workers = 1});
  const auto running = occupy(pool);
  const auto waiting = pool.submit(noting("waiting"));
  const auto finished = pool.shutdown();
  EXPECT_THROW(await(waiting), PoolClosed);
  EXPECT_THROW(await(pool.submit(noting("late"))), PoolClosed);
  EXPECT_TRUE(finished.pending());
  release.count_down();
  await(finished);
  EXPECT_EQ(await(running), 1);
  EXPECT_EQ(log, "");
}

TEST_F(Pools, APoolMayOutliveItsLoopWithAnAbandonedJobRunning) {
  std::optional<ThreadPool> pool(std::in_place);
  const auto handled = occupy(*pool, OnCancel::abandon).then([this](int) { note("handled"); });
  loop.reset();
  release.count_down();
  pool.reset();
  EXPECT_FALSE(handled.pending());
  EXPECT_EQ(log, "");
}

TEST_F(Pools, AProcessJobGetsAnyBytesAndOneThatThrowsFailsAlone) {
  ProcessPool pool({.workers = 1});
  const std::string worker = await(pool.submit("id", ""));
  const std::string bytes(1'000'000, '\0');
  EXPECT_TRUE(await(pool.submit("echo", bytes)) == bytes);
  EXPECT_EQ(error_of(pool.submit("throw", "oops")), "job throw: oops");
  EXPECT_THROW(await(pool.submit("unknown", "")), JobFailed);
  EXPECT_EQ(await(pool.submit("id", "")), worker);
}

TEST_F(Pools, AProcessJobsInputOrResultPastTheLimitFailsThatJobAlone) {
  ProcessPool pool({.workers = 1});
  const std::string worker = await(pool.submit("id", ""));
  const std::size_t too_many = ProcessPool::max_message_size + 1;
  EXPECT_THROW(await(pool.submit("echo", std::string(too_many, 'x'))), std::length_error);
  EXPECT_THAT(error_of(pool.submit("fill", std::to_string(too_many))), HasSubstr("at most"));
  EXPECT_EQ(await(pool.submit("id", "")), worker);
}

TEST_F(Pools, AWorkersDeathFailsItsJobAndANewOneTakesOverAndIsReaped) {
  std::optional<ProcessPool> pool(std::in_place, PoolOptions{.workers = 1});
  const auto fatal = pool->submit("die", "");
  const int successor = std::stoi(await(pool->submit("id", "")));
  EXPECT_EQ(error_of(fatal), "the worker process was killed by signal 9");
  pool.reset();
  EXPECT_EQ(::kill(successor, 0), -1);
}

class Files : public LoopTest {
 protected:
  support::TemporaryFolder folder;
  std::string path = folder / "file";
};

TEST_F(Files, TheLastWriteStaysAndKeepsLinksAndPermissions) {
  namespace fs = std::filesystem;
  await(write_file(path, "first"));
  fs::permissions(path, fs::perms::owner_all);
  fs::create_symlink(path, folder / "link");
  write_file(path, std::string(1'000'000, 'x')).detach();
  await(write_file(folder / "link", "last"));
  EXPECT_EQ(await(read_file(path)), "last");
  EXPECT_EQ(fs::status(path).permissions(), fs::perms::owner_all);
}

TEST_F(Files, AWriteThroughADanglingLinkCreatesItsTarget) {
  std::filesystem::create_symlink(path, folder / "link");
  await(write_file(folder / "link", "through"));
  EXPECT_EQ(await(read_file(path)), "through");
}

TEST_F(Files, FailuresNameTheFileAndTheCause) {
  EXPECT_EQ(error_of(read_file(path)), "read " + path + ": No such file or directory");
  EXPECT_THAT(error_of(write_file(path + "/below", "")), HasSubstr("below: No such file"));
  EXPECT_THROW(await(read_file("/dev/zero", 10'000)), std::length_error);
}

TEST_F(Files, OneOverAGibibyteIsRefusedUnread) {
  await(write_file(path, ""));
  std::filesystem::resize_file(path, (1 << 30) + 1);
  EXPECT_THAT(error_of(read_file(path)), HasSubstr("more than 1073741824 bytes"));
}

}  // namespace
}  // namespace runtime_test

int main(int argc, char** argv) {
  using Bytes = const std::string&;
  fibloop::ProcessPool::serve_if_worker({
      {"echo", [](Bytes input) { return input; }},
      {"fill", [](Bytes size) { return std::string(std::stoul(size), 'x'); }},
      {"id", [](Bytes) { return std::to_string(::getpid()); }},
      {"throw", [](Bytes input) -> std::string { throw std::runtime_error(input); }},
      {"die", [](Bytes) { return std::to_string(std::raise(SIGKILL)); }},
  });
  testing::InitGoogleMock(&argc, argv);
  return RUN_ALL_TESTS();
}
