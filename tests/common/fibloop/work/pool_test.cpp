// The thread pool and the process pool.

#include <sys/resource.h>
#include <sys/wait.h>

#include <csignal>
#include <latch>

#include <common/fibloop/loop/fixture.hpp>
#include <fibloop/work/process_pool.hpp>
#include <support/explore.hpp>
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
  EXPECT_EQ(await(pool.submit(niceness)), std::min(before + 3, 19));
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

TEST_F(Pools, AGroupWaitsForACancelledJobThatHasBegunAndItsResultIsDelivered) {
  ThreadPool pool({.workers = 1});
  Promise<int> job;
  const Promise<> group = task_group([&](TaskGroup& children) {
    job = occupy(pool);
    children.spawn([&] { return job; });
    yield();
    children.cancel();
  });
  for (int tick = 0; tick < 5; ++tick) run_one_tick();
  EXPECT_TRUE(group.pending());
  release.count_down();
  await(group);
  EXPECT_EQ(await(job), 1);
}

TEST_F(Pools, AStopTokenTellsAJobOfItsCancellationOrOfTheEnd) {
  std::atomic<int> begun = 0;
  std::atomic<int> ended = 0;
  const auto start = [&](ThreadPool& pool) {
    const int before = begun;
    const auto job = pool.submit([&](const std::stop_token& stop) {
      ++begun;
      while (!stop.stop_requested()) std::this_thread::yield();
      return ++ended;
    });
    while (begun == before) std::this_thread::yield();
    return job;
  };
  std::optional<ThreadPool> pool(std::in_place);
  EXPECT_THROW(await(timeout(start(*pool), 1s)), TimedOut);
  EXPECT_EQ(ended, 1);

  start(*pool).detach();
  pool.emplace();
  EXPECT_EQ(ended, 2);

  spawn([&] {
    const os::ScopeExit unwinding([&] { EXPECT_EQ(ended, 3); });
    await(start(*pool));
  }).detach();
  run_one_tick();
  loop.reset();
  EXPECT_EQ(ended, 3);
}

TEST_F(Pools, NeitherItsPromiseNorThePoolWaitsForAnAbandonedJob) {
  std::optional<ThreadPool> pool(std::in_place);
  EXPECT_THROW(await(timeout(occupy(*pool, OnCancel::abandon), 1s)), TimedOut);
  EXPECT_FALSE(loop->has_work());
  pool.reset();
  release.count_down();
}

TEST_F(Pools, ATimedOutProcessJobIsKilledAndFreesItsPlace) {
  use_real_clock();
  ProcessPool pool({.workers = 1});
  const support::TemporaryFolder folder;
  const int worker = std::stoi(await(pool.submit("id", "")));
  const auto job = pool.submit("hang", folder / "begun");
  while (!std::filesystem::exists(folder / "begun")) await(sleep(1ms));
  EXPECT_THROW(await(timeout(job, 1ms)), TimedOut);
  EXPECT_EQ(::kill(worker, 0), -1);
  EXPECT_EQ(await(pool.submit("echo", "next")), "next");
}

TEST_F(Pools, AWorkerLeavesShutdownSignalsToItsParent) {
  ProcessPool pool({.workers = 1});
  const std::string worker = await(pool.submit("id", ""));
  for (const int signal : {SIGTERM, SIGINT}) ::kill(std::stoi(worker), signal);
  EXPECT_EQ(await(pool.submit("id", "")), worker);
}

TEST(ExploredProcessPool, NoJobGetsTheResultOfACancelledOneAndNoWorkerIsLeft) {
  const auto test = [](Trial& trial) {
    ProcessPool pool({.workers = 1});
    await(trial.spawn([&] {
      EXPECT_EQ(await(pool.submit("echo", "one")), "one");
      EXPECT_EQ(std::get<0>(await(select(pool.submit("echo", "two"), sleep(1h)))), "two");
    }));
    EXPECT_EQ(await(pool.submit("echo", "next")), "next");
    await(pool.shutdown());
  };
  support::explore_fully(test, 2);
  EXPECT_EQ(::waitpid(-1, nullptr, WNOHANG), -1);
}

}  // namespace
}  // namespace runtime_test

int main(int argc, char** argv) {
  using Bytes = const std::string&;
  fibloop::ProcessPool::serve_if_worker({
      {"echo", [](Bytes input) { return input; }},
      {"fill", [](Bytes size) { return std::string(std::stoul(size), 'x'); }},
      {"id", [](Bytes) { return std::to_string(::getpid()); }},
      {"hang",
       [](Bytes path) {
         support::write_file(path, "");
         return std::to_string(::pause());
       }},
      {"throw", [](Bytes input) -> std::string { throw std::runtime_error(input); }},
      {"die", [](Bytes) { return std::to_string(std::raise(SIGKILL)); }},
  });
  testing::InitGoogleMock(&argc, argv);
  return RUN_ALL_TESTS();
}
