// The server's side of the job queue. One fiber collects results for as long as any are due.

#include <map>
#include <random>

#include <fmt/format.h>

#include <capstone/remote.hpp>
#include <capstone/remote_protocol.hpp>

namespace capstone {
using namespace fibloop;

namespace {

// Says whether a job can still get its result. It is a script so that it is atomic: a worker could
// otherwise finish the job between two of these commands, and the job would seem to be lost.
constexpr std::string_view check_script = R"(
  if redis.call('EXISTS', KEYS[1]) == 1 then return 'well' end
  if redis.call('EXISTS', KEYS[2]) == 0 then return 'no worker' end
  if #redis.call('XRANGE', KEYS[3], ARGV[1], ARGV[1]) == 0 then return 'lost' end
  return 'well')";

std::string random_name() {
  std::random_device random;
  return fmt::format("{:08x}{:08x}{:08x}", random(), random(), random());
}

/// The number that `text` starts with, or 0.
std::uint64_t leading_number(std::string_view text) {
  std::uint64_t number = 0;
  std::from_chars(text.data(), text.data() + text.size(), number);
  return number;
}

class RemoteWorkers final : public Workers {
 public:
  explicit RemoteWorkers(const std::string& url) : redis_(remote::connect(url, 1)) {}

  Promise<std::string> compute(int n) override {
    if (jobs_.size() >= most_jobs) return rejected<std::string>(QueueFull(most_jobs));
    if (probe_.pending()) return rejected<std::string>(std::runtime_error(out_of_reach));
    const std::uint64_t ticket = ++last_ticket_;
    Job& job = jobs_[ticket];
    job.n = n;
    job.entry =
        redis_.command("XADD", job.stream(), "*", "n", n, "server", name_, "ticket", ticket);
    remote::ignore_failure(job.entry);  // `check` awaits it, and sees any failure.
    job.reply.on_cancel([this, ticket] { withdraw(ticket); });
    if (!collector_.pending()) collector_ = spawn([this] { collect(); }, "result collector");
    return job.reply.promise();
  }

  // Two connections, and a name look-up for each.
  int spare_descriptors() const override { return 4; }

  Promise<> shutdown() override {
    probe_.cancel();
    if (!collector_.pending()) return resolved();
    collector_.cancel();
    return collector_.catch_error<Cancelled>([](Cancelled /*as asked*/) {});
  }

 private:
  static constexpr std::size_t most_jobs = 16384;
  static constexpr const char* out_of_reach = "the job queue is out of reach";

  struct Job {
    int n = 0;
    Promise<redis::Reply> entry;  // Its id in the stream.
    Deferred<std::string> reply;

    std::string stream() const { return remote::jobs_key(lanes[lane_of(n)]); }
  };

  // Collects results until no job is left. During an outage, a client's next jobs must fail at
  // once, and not each after a timeout of its own. So this then calls `check` before it waits, and
  // `compute` refuses jobs until Redis has answered `probe_`.
  void collect() try {
    if (log_.failing() && !jobs_.empty()) check();
    TimePoint next_check = Loop::current().now() + remote::heartbeat;
    const double seconds = std::chrono::duration<double>(remote::heartbeat).count();
    while (!jobs_.empty()) {
      const redis::Reply popped = remote::await_blocking(
          redis_.command("BLMPOP", seconds, 1, results_key_, "LEFT", "COUNT", 256));
      if (!popped.is_nil()) {
        for (const redis::Reply& result : popped[1].items()) deliver(result.text());
      }
      if (jobs_.empty() || Loop::current().now() < next_check) continue;
      check();
      next_check = Loop::current().now() + remote::heartbeat;
    }
  } catch (const std::exception& error) {
    log_.failed(error.what());  // For the operator only: it names addresses, and quotes Redis.
    probe_ = redis_.command("PING");
    remote::ignore_failure(probe_);
    fail_all(out_of_reach);
  }

  /// Whoever can write to Redis can forge a result, so its text is never passed on to a client.
  void deliver(std::string_view result) {
    const auto found = jobs_.find(leading_number(result));
    if (found == jobs_.end()) return;  // It was withdrawn.
    Job& job = found->second;
    const std::string head = fmt::format("{} {} ", found->first, job.n);
    const std::string_view value = result.starts_with(head) ? result.substr(head.size()) : "";
    if (const std::string digits = std::to_string(leading_number(value)); value == digits) {
      job.reply.resolve(digits + '\n');
      log_.worked();
    } else if (value == remote::refused) {
      job.reply.reject(std::runtime_error("n is above the worker's --max-n"));
    } else {
      job.reply.reject(std::runtime_error("a worker sent a malformed result"));
    }
    jobs_.erase(found);
  }

  /// A job may take any time, provided that a worker lives and Redis still has it.
  void check() {
    const std::uint64_t oldest = jobs_.begin()->first;
    const std::string stream = jobs_.begin()->second.stream();
    const redis::Reply entry = await(jobs_.begin()->second.entry);
    const redis::Reply state = await(redis_.command("EVAL", check_script, 3, results_key_,
                                                    remote::alive_key, stream, entry.text()));
    if (state.text() == "no worker") fail_all("no worker is running");
    if (state.text() == "lost" && jobs_.contains(oldest))
      fail_all("the job queue has lost the job");
  }

  void fail_all(const std::string& cause) {
    log_.failed(cause);
    while (!jobs_.empty()) {
      jobs_.begin()->second.reply.reject(std::runtime_error(cause));
      withdraw(jobs_.begin()->first);
    }
  }

  void withdraw(std::uint64_t ticket) {
    const Job job = std::move(jobs_.extract(ticket).mapped());
    const auto remove = [redis = redis_, stream = job.stream()](const redis::Reply& entry) {
      remote::ignore_failure(redis.command("XACK", stream, remote::group, entry.text()));
      return redis.command("XDEL", stream, entry.text());
    };
    remote::ignore_failure(job.entry.then(remove));
  }

  redis::Client redis_;
  remote::OutageLog log_{redis_.address()};
  std::string name_ = random_name();
  std::string results_key_ = remote::results_key(name_);
  std::map<std::uint64_t, Job> jobs_;  // By ticket, so the oldest comes first.
  std::uint64_t last_ticket_ = 0;
  Promise<> collector_;
  Promise<redis::Reply> probe_;  // The PING that was sent after the last failure.
};

}  // namespace

std::unique_ptr<Workers> make_remote_workers(const std::string& url) {
  return std::make_unique<RemoteWorkers>(url);
}

}  // namespace capstone
