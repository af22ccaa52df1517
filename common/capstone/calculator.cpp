#include <capstone/calculator.hpp>

#include <fmt/format.h>

#include <capstone/remote.hpp>
#include <fibloop/async/events.hpp>
#include <fibloop/work/process_pool.hpp>

namespace capstone {
using namespace fibloop;

namespace {

class ThreadWorkers final : public Workers {
 public:
  explicit ThreadWorkers(const PoolOptions& options) : pool_(options) {}
  Promise<std::string> compute(int n) override {
    // A thread cannot be stopped in mid-computation, so nothing waits for a cancelled job.
    return pool_.submit([n] { return service::reply_to({n}); }, OnCancel::abandon);
  }

 private:
  ThreadPool pool_;
};

class ProcessWorkers final : public Workers {
 public:
  explicit ProcessWorkers(const PoolOptions& options) : pool_(options), count_(options.workers) {}
  Promise<std::string> compute(int n) override {
    return pool_.submit("fibonacci", std::to_string(n));
  }
  int spare_descriptors() const override { return 2 * count_; }  // A socket pair to start each.

 private:
  ProcessPool pool_;
  int count_;
};

std::unique_ptr<Workers> make_workers(const OffloadOptions& options) {
  const PoolOptions pool{.workers = options.workers, .low_priority = options.low_priority};
  if (options.mode == "off") return nullptr;
  if (options.mode == "threads") return std::make_unique<ThreadWorkers>(pool);
  if (options.mode == "processes") return std::make_unique<ProcessWorkers>(pool);
  // Anything like a URL may hold a password, and must not be quoted below.
  if (options.mode.find_first_of(":@") != std::string::npos) {
    return make_remote_workers(options.mode);
  }
  throw std::invalid_argument(fmt::format(
      "--offload must be off, threads, processes or redis://HOST:PORT, not {:?}", options.mode));
}

}  // namespace

void Calculator::serve_if_worker() {
  ProcessPool::serve_if_worker(
      {{"fibonacci", [](const std::string& n) { return service::reply_to({std::stoi(n)}); }}});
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
