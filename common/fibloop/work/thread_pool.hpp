// Runs blocking or heavy functions on other threads, and brings their results back to the loop.
#pragma once

#include <condition_variable>
#include <map>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

#include <fibloop/async/promise.hpp>

namespace fibloop {

/// One core is left for the loop, unless there is only one.
int default_worker_count();

struct PoolOptions {
  int workers = default_worker_count();  ///< The most that are started, each when it is needed.
  std::size_t max_queued = 65536;        ///< Jobs that may wait for a worker.
  /// Workers then give way at once to any other thread, so there can be one for every core without
  /// delaying the loop. The price: while other programs keep the cores busy, jobs hardly advance.
  bool low_priority = false;
};

struct QueueFull : std::runtime_error {
  explicit QueueFull(std::size_t limit);
};

struct PoolClosed : std::runtime_error {
  PoolClosed() : std::runtime_error("the pool has shut down") {}
};

/// It belongs to the thread that made it. Jobs start in the order in which they were submitted.
class ThreadPool {
 public:
  explicit ThreadPool(const PoolOptions& options = {});
  /// Shuts down, and blocks until the running jobs have finished.
  ~ThreadPool();

  /// Calls `function` on a worker, where it must not touch promises or the loop. The promise gets
  /// its value or exception, or QueueFull or PoolClosed. Cancelled while queued, the job never
  /// runs; cancelled while running, it finishes and its result is dropped.
  template <typename Work, typename T = std::invoke_result_t<Work&>>
  Promise<T> submit(Work function) {
    struct Typed final : Job {
      explicit Typed(Work work) : function(std::move(work)) {}
      void run() override { outcome = outcome_of(function); }
      void settle() override { result.settle(std::move(outcome)); }
      void refuse(std::exception_ptr error) override { result.reject(std::move(error)); }
      Work function;
      Outcome<T> outcome;
      Deferred<T> result;
    };
    auto job = std::make_unique<Typed>(std::move(function));
    Promise<T> promise = job->result.promise();
    job->result.on_cancel([this, id = job->id] { withdraw(id); });
    enqueue(std::move(job));
    return promise;
  }

  /// Fails the waiting jobs and any later ones. Resolves when the running jobs have finished.
  Promise<> shutdown();

 private:
  /// Made, settled and destroyed on the loop's thread. A worker only calls `run`.
  struct Job {
    virtual ~Job() = default;
    virtual void run() = 0;
    virtual void settle() = 0;
    virtual void refuse(std::exception_ptr error) = 0;

    std::uint64_t id = Loop::next_id();
    Handle keep_alive = Loop::current().keep_alive();
    bool traced = trace::enabled();
  };
  struct Ledger;

  void enqueue(std::unique_ptr<Job> job);
  void withdraw(std::uint64_t id);
  void close();
  void work(std::uint64_t worker);

  PoolOptions options_;
  std::shared_ptr<Mailbox> mailbox_ = Loop::current().mailbox();
  std::shared_ptr<Ledger> ledger_;
  std::vector<std::thread> threads_;

  std::mutex mutex_;  // Guards the rest.
  std::condition_variable work_arrived_;
  std::map<std::uint64_t, Job*> queue_;  // By id: in order, and quick to withdraw from.
  std::size_t busy_workers_ = 0;
  bool closed_ = false;
};

}  // namespace fibloop
