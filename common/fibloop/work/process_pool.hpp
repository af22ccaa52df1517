// Runs jobs in other processes, where a crash or a leak cannot hurt the loop.
#pragma once

#include <functional>
#include <map>
#include <mutex>
#include <string>

#include <fibloop/work/thread_pool.hpp>

namespace fibloop {

/// Functions cannot be sent to another process, so jobs have names, and take and return bytes.
using NamedJobs = std::map<std::string, std::function<std::string(const std::string&)>>;

/// The job threw, and this is its message.
struct JobFailed : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// The worker ended in mid-job. The next job gets a new one.
struct WorkerDied : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// A worker is this same program, started again. Queueing and shutting down are ThreadPool's:
/// each worker has a thread here, which does nothing but wait for it.
class ProcessPool {
 public:
  /// For a job's input, and for its result.
  static constexpr std::size_t max_message_size = std::size_t{256} << 20;

  /// Call this first in `main`. In a worker it serves `jobs` and exits; elsewhere it just returns.
  static void serve_if_worker(const NamedJobs& jobs);

  /// Throws std::logic_error if `serve_if_worker` has not been called.
  explicit ProcessPool(const PoolOptions& options = {});
  ~ProcessPool();

  /// Cancelling a job that has begun kills its worker, so the job has perhaps run.
  Promise<std::string> submit(std::string job, std::string input);
  Promise<> shutdown() { return threads_.shutdown(); }

 private:
  class Worker;

  std::mutex mutex_;
  std::map<std::thread::id, std::unique_ptr<Worker>> workers_;
  ThreadPool threads_;
};

}  // namespace fibloop
