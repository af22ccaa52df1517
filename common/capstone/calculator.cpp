#include <capstone/calculator.hpp>

#include <deque>

#include <fmt/format.h>

#include <capstone/lanes.hpp>
#include <capstone/remote.hpp>
#include <capstone/worker_threads.hpp>
#include <fibloop/async/events.hpp>
#include <fibloop/work/process_pool.hpp>

namespace capstone {
using namespace fibloop;

namespace {

/// A pool for each lane. None starts a worker before it has a job for one.
template <typename Pool>
std::deque<Pool> make_pools(int workers) {
  std::deque<Pool> pools;
  while (pools.size() < lanes.size()) pools.emplace_back(pool_options(workers));
  return pools;
}

class ThreadWorkers final : public Workers {
 public:
  explicit ThreadWorkers(int count) : pools_(make_pools<ThreadPool>(count)) {}
  Promise<std::string> compute(int n) override {
    return pools_[lane_of(n)].submit([n](const std::stop_token& stop) {
      return fmt::format("{}\n", compute_on_worker(n, stop));
    });
  }

 private:
  std::deque<ThreadPool> pools_;
};

class ProcessWorkers final : public Workers {
 public:
  explicit ProcessWorkers(int count) : pools_(make_pools<ProcessPool>(count)), count_(count) {}
  Promise<std::string> compute(int n) override {
    return pools_[lane_of(n)].submit("fibonacci", std::to_string(n));
  }
  // Starting a worker takes a socket pair. Half of all descriptors stay for the clients.
  int spare_descriptors() const override {
    return static_cast<int>(std::min(2 * count_ * lanes.size(), os::raise_descriptor_limit() / 2));
  }

 private:
  std::deque<ProcessPool> pools_;
  std::size_t count_;
};

std::unique_ptr<Workers> make_workers(const OffloadOptions& options) {
  if (options.mode == "off") return nullptr;
  if (options.mode == "threads") return std::make_unique<ThreadWorkers>(options.workers);
  if (options.mode == "processes") return std::make_unique<ProcessWorkers>(options.workers);
  // Anything like a URL may hold a password, and must not be quoted below.
  if (options.mode.find_first_of(":@") != std::string::npos) {
    return make_remote_workers(options.mode);
  }
  throw std::invalid_argument(fmt::format(
      "--offload must be off, threads, processes or redis://HOST:PORT, not {:?}", options.mode));
}

}  // namespace

void Calculator::serve_if_worker() {
  ProcessPool::serve_if_worker({{"fibonacci", [](const std::string& n) {
                                   return fmt::format("{}\n", compute_on_worker(std::stoi(n)));
                                 }}});
}

Calculator::Calculator(const OffloadOptions& options)
    : workers_(make_workers(options)), from_(options.from), jobs_per_client_(options.workers + 1) {}

Promise<std::string> Calculator::compute_later(const service::Request& request) {
  if (!offloads(request)) {
    work_left_ = work_per_turn;
    // A timer waits for the next tick, so earlier replies go out and the other sockets are polled.
    return sleep(Delay()).then([request] { return compute(request); });
  }
  trace::note("hands fibonacci({}) to a worker", request.n);
  return workers_->compute(request.n).on_settled([](Outcome<std::string> reply) {
    if (reply.ok() || is_cancellation(reply.error)) return reply.take();
    return fmt::format("error: {}\n", message_of(reply.error));
  });
}

std::string Calculator::compute(const service::Request& request) {
  if (request.n < first_slow_n) return service::reply_to(request);
  const std::string name = fmt::format("fibonacci({})", request.n);
  const Activity activity(name);  // So that a stall report can say who is to blame.
  return service::reply_to(request);
}

}  // namespace capstone
