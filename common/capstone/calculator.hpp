// Decides where and when a request is computed: on the loop if it is light, a turn's worth at a
// time, and by a worker if it is heavy.
#pragma once

#include <memory>
#include <string>

#include <fibloop/async/promise.hpp>
#include <fibloop/os/process.hpp>
#include <service/request.hpp>

namespace capstone {

/// From about here, computing takes longer than handing the job to a thread and back.
inline constexpr int first_slow_n = 20;

struct OffloadOptions {
  std::string mode = "threads";
  int from = first_slow_n;
  int workers = fibloop::os::usable_cores();  ///< For each lane.
};

/// Computes heavy requests off the loop: on threads, in processes or on other machines.
class Workers {
 public:
  virtual ~Workers() = default;
  /// The reply line for fibonacci(n). Cancelling it drops the job, even if it has begun.
  virtual fibloop::Promise<std::string> compute(int n) = 0;
  /// How many descriptors clients must leave free, so that the workers can always be reached.
  virtual int spare_descriptors() const { return 0; }
  /// Call it when no client waits any more. Resolves when this may be destroyed.
  virtual fibloop::Promise<> shutdown() { return fibloop::resolved(); }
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

  /// Whether the request is light, and fits into what is left of this client's turn on the loop.
  /// If so, it counts as work done, and the caller is to `compute` it now.
  bool fits_into_turn(const service::Request& request) {
    if (request.fault != service::Fault::none) return true;
    if (request.n >= first_slow_n || offloads(request)) return false;
    const int work = 1 << (request.n * 7 / 10);  // Near enough to the number of calls.
    if (work > work_left_) return false;
    work_left_ -= work;
    return true;
  }

  static std::string compute(const service::Request& request);

  /// The reply to a request that does not fit into the turn. It comes from a worker, or from the
  /// loop once everyone else has had a turn. A worker's failure becomes an error line.
  fibloop::Promise<std::string> compute_later(const service::Request& request);

  /// Enough for one client to keep every worker busy, and too few to crowd out the others.
  std::size_t jobs_per_client() const { return jobs_per_client_; }

  int spare_descriptors() const { return workers_ ? workers_->spare_descriptors() : 0; }
  fibloop::Promise<> shutdown() { return workers_ ? workers_->shutdown() : fibloop::resolved(); }

 private:
  /// About 50 µs of computing. All clients draw on one count, `work_left_`. The one that finds it
  /// used up refills it, and waits for the next tick.
  static constexpr int work_per_turn = 1 << 15;

  std::unique_ptr<Workers> workers_;
  int from_;
  std::size_t jobs_per_client_;
  int work_left_ = work_per_turn;
};

}  // namespace capstone
