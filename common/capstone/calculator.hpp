// Decides where a request is computed: on the loop if it is light, by a worker if it is heavy.
#pragma once

#include <memory>
#include <string>

#include <fibloop/async/promise.hpp>
#include <fibloop/work/thread_pool.hpp>
#include <service/request.hpp>

namespace capstone {

/// From about here, computing takes longer than handing the job to a thread and back.
inline constexpr int first_slow_n = 20;

struct OffloadOptions {
  std::string mode = "threads";
  int from = first_slow_n;
  int workers = fibloop::default_worker_count();
  bool low_priority = false;
};

/// Somewhere else to compute.
class Workers {
 public:
  virtual ~Workers() = default;
  /// The reply line for fibonacci(n). Cancelling it drops a job that is still queued.
  virtual fibloop::Promise<std::string> compute(int n) = 0;
  /// How many descriptors clients must leave free, so that the workers can always be reached.
  virtual int spare_descriptors() const { return 0; }
  /// Resolves when destroying this would no longer block.
  virtual fibloop::Promise<> shutdown() = 0;
};

class Calculator {
 public:
  /// In a worker process this serves jobs and never returns. It comes first in `main`.
  static void serve_if_worker();

  /// Throws std::invalid_argument for an unknown mode.
  explicit Calculator(const OffloadOptions& options);

  bool offloads(const service::Request& request) const {
    return request.n >= from_ && request.fault == service::Fault::none && workers_;
  }

  /// The reply to a request that it `offloads`. A worker's failure becomes an error line.
  fibloop::Promise<std::string> offload(const service::Request& request);

  /// The reply to any other, computed now.
  static std::string compute(const service::Request& request);

  /// Enough for one client to keep every worker busy, and too few to crowd out the others.
  std::size_t jobs_per_client() const { return jobs_per_client_; }

  int spare_descriptors() const { return workers_ ? workers_->spare_descriptors() : 0; }
  fibloop::Promise<> shutdown() { return workers_ ? workers_->shutdown() : fibloop::resolved(); }

 private:
  std::unique_ptr<Workers> workers_;
  int from_;
  std::size_t jobs_per_client_;
};

}  // namespace capstone
