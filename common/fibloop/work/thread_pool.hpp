// Runs blocking or heavy functions on other threads, and brings their results back to the loop.
#pragma once

#include <memory>
#include <stop_token>
#include <thread>
#include <vector>

#include <fibloop/async/promise.hpp>
#include <fibloop/work/detail/pool_job.hpp>

namespace fibloop {

namespace detail {
class FileWrite;
}

/// One core is left for the loop, unless there is only one.
int default_worker_count();

struct PoolOptions {
  int workers = default_worker_count();  ///< The most that are started, each when it is needed.
  std::size_t max_queued = 65536;        ///< Jobs that may wait for a worker.
  /// Workers then give way at once to any other thread, so there can be one for every core without
  /// delaying the loop. The price: beside a busy program, a worker gets a third of a core, not
  /// half.
  bool low_priority = false;
  /// With `low_priority`: they also give way to the workers of a pool that has a shorter slice.
  Delay time_slice = std::chrono::milliseconds(100);
};

/// What cancelling does to a job that has begun. One that is still queued just never runs.
enum class OnCancel {
  wait,     ///< Its promise settles when it has ended, so it may use its caller's variables.
  abandon,  ///< Its promise rejects at once, and nothing waits for it. It must own all it uses.
};

struct QueueFull : std::runtime_error {
  explicit QueueFull(std::size_t limit);
};

struct PoolClosed : std::runtime_error {
  PoolClosed() : std::runtime_error("the pool has shut down") {}
};

/// It belongs to the thread that made it. Jobs start in the order in which they were submitted.
class ThreadPool final : private detail::Resource {
 public:
  explicit ThreadPool(const PoolOptions& options = {});
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;
  /// Shuts down, asks the running jobs to stop, and blocks until they have ended.
  ~ThreadPool();

  /// Calls `function` on a worker. The promise gets its value or exception, or QueueFull or
  /// PoolClosed.
  ///
  /// `function` may take a std::stop_token, which tells it of a cancellation. What it returns after
  /// that may be half done, so the promise rejects with Cancelled. A function with no token runs to
  /// its end, and its result is delivered.
  template <typename Work>
  Promise<detail::JobResult<Work>> submit(Work function, OnCancel on_cancel = OnCancel::wait) {
    thread_.require("a pool");
    auto job = std::make_shared<detail::TypedPoolJob<Work>>(std::move(function));
    Promise<detail::JobResult<Work>> promise = job->promise();
    job->may_be_abandoned = on_cancel == OnCancel::abandon;
    job->on_cancel_request([this, id = job->id] { cancel(id); });
    enqueue(std::move(job));
    return promise;
  }

  /// Fails the waiting jobs and any later ones. Resolves when the running jobs have finished.
  Promise<> shutdown();

  /// Blocks the loop until every job, queued or running, has finished. For destructors.
  void block_until_idle();

 private:
  friend class detail::FileWrite;

  struct WorkQueue;
  struct Unfinished;

  void enqueue(std::shared_ptr<detail::PoolJob> job);
  void cancel(std::uint64_t id);
  void close();
  void start_worker();
  void stop_threads() override;
  void handle_fork(bool in_child) override;

  PoolOptions options_;
  std::shared_ptr<Mailbox> mailbox_ = Loop::current().mailbox();
  // Both are shared, because a worker or its report may outlive the pool.
  std::shared_ptr<WorkQueue> queue_;
  std::shared_ptr<Unfinished> unfinished_;
  std::vector<std::thread> threads_;
  ThreadCheck thread_;
};

}  // namespace fibloop
