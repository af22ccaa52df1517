// The worker's side of the job queue. Each thread has a fiber that fetches its jobs. The loop stays
// free while they compute, and tells Redis that the worker lives.

#include <cstdio>
#include <cstdlib>
#include <deque>

#include <fmt/format.h>

#include <capstone/remote.hpp>
#include <capstone/remote_protocol.hpp>
#include <capstone/termination.hpp>
#include <capstone/worker_threads.hpp>
#include <fibloop/async/event.hpp>
#include <service/fibonacci.hpp>

namespace capstone {
using namespace fibloop;

namespace {

// A claim goes by a job's idle time, not by who holds it. So all workers can share one name, and
// a worker that dies leaves no consumer behind in the group.
constexpr std::string_view consumer = "worker";

// Only a job that is still in the stream gets a result: one at most, and none once withdrawn.
constexpr std::string_view finish_script = R"(
  redis.call('XACK', KEYS[1], ARGV[1], ARGV[2])
  if redis.call('XDEL', KEYS[1], ARGV[2]) == 0 then return end
  redis.call('RPUSH', KEYS[2], ARGV[3])
  redis.call('PEXPIRE', KEYS[2], ARGV[4]))";

/// Empty if the entry has no such field.
std::string field_of(const redis::Reply& entry, std::string_view name) {
  const std::vector<redis::Reply>& fields = entry[1].items();
  for (std::size_t at = 0; at + 1 < fields.size(); at += 2) {
    if (fields[at].text() == name) return fields[at + 1].text();
  }
  return "";
}

/// Takes and computes the jobs of one lane.
class LaneWorker {
 public:
  LaneWorker(const Lane& lane, const WorkerOptions& options, redis::Client redis,
             remote::OutageLog& log, Event& joined)
      : redis_(std::move(redis)),
        log_(log),
        stream_(remote::jobs_key(lane)),
        threads_(pool_options(options.threads)),
        max_n_(options.max_n),
        joined_(joined) {}

  void take_jobs(const Promise<>& stop) {
    for (bool joined = false; stop.pending();) {
      try {
        if (!std::exchange(joined, true)) join_group();
        std::vector<redis::Reply> entries = claim_orphan();
        if (entries.empty()) entries = read_new();
        show_life();
        for (const redis::Reply& entry : entries) work_on(entry);
        log_.worked();
      } catch (const std::exception& error) {
        log_.failed(fmt::format("{}; trying again until it works", error.what()));
        joined = false;  // Redis may come back empty.
        await(sleep(remote::heartbeat));
      }
    }
  }

 private:
  void join_group() {
    try {
      await(redis_.command("XGROUP", "CREATE", stream_, remote::group, 0, "MKSTREAM"));
    } catch (const redis::Error& error) {
      if (!std::string_view(error.what()).starts_with("BUSYGROUP")) throw;
    }
    await(mark_alive());
    joined_.set();
  }

  /// A job whose worker has died, if there is one and it is time to look.
  std::vector<redis::Reply> claim_orphan() {
    if (Loop::current().now() < next_search_) return {};
    next_search_ = Loop::current().now() + remote::heartbeat;
    const redis::Reply idle = await(redis_.command("XPENDING", stream_, remote::group, "IDLE",
                                                   remote::lease.count(), "-", "+", 1));
    if (idle.items().empty()) return {};
    next_search_ = {};  // There may be more.
    return await(redis_.command("XCLAIM", stream_, remote::group, consumer, remote::lease.count(),
                                idle[0][0].text()))
        .items();
  }

  std::vector<redis::Reply> read_new() {
    const redis::Reply streams = remote::await_blocking(
        redis_.command("XREADGROUP", "GROUP", remote::group, consumer, "COUNT", 1, "BLOCK",
                       remote::heartbeat.count(), "STREAMS", stream_, ">"));
    if (streams.is_nil()) return {};
    return streams[0][1].items();
  }

  void work_on(const redis::Reply& entry) {
    const std::string& id = entry[0].text();
    const std::string n = field_of(entry, "n");
    std::stop_source withdrawn;
    const Handle renewal = Loop::current().every(remote::heartbeat, [&] {
      show_life();
      renew_claim(id, withdrawn);
    });
    const std::string value = compute(n, withdrawn.get_token());
    if (withdrawn.stop_requested()) return;
    await(redis_.command("EVAL", finish_script, 2, stream_,
                         remote::results_key(field_of(entry, "server")), remote::group, id,
                         fmt::format("{} {} {}", field_of(entry, "ticket"), n, value),
                         remote::result_lifetime.count()));
  }

  /// Renews our claim on a job. If the job or its stream has gone, nobody waits for the result any
  /// more, so this stops the computation.
  void renew_claim(const std::string& id, std::stop_source withdrawn) {
    redis_.command("XCLAIM", stream_, remote::group, consumer, 0, id, "JUSTID")
        .on_settled([withdrawn](const Outcome<redis::Reply>& claimed) mutable {
          const bool is_gone = claimed.ok() ? claimed.value->items().empty()
                                            : message_of(claimed.error).starts_with("NOGROUP");
          if (is_gone) withdrawn.request_stop();
        })
        .detach();
  }

  std::string compute(const std::string& n, const std::stop_token& stop) {
    const std::optional<service::Request> request = service::parse_request(n, max_n_);
    if (!request || request->fault != service::Fault::none) return std::string(remote::refused);
    return std::to_string(
        await(threads_.submit([&] { return compute_on_worker(request->n, stop); })));
  }

  Promise<redis::Reply> mark_alive() {
    return redis_.command("SET", remote::alive_key, 1, "PX", remote::lease.count());
  }
  void show_life() { remote::ignore_failure(mark_alive()); }

  redis::Client redis_;
  remote::OutageLog& log_;
  std::string stream_;
  ThreadPool threads_;
  int max_n_;
  TimePoint next_search_;
  Event& joined_;
};

}  // namespace

void work_remotely(const WorkerOptions& options) {
  if (options.url.find(':') == std::string::npos) {
    throw std::invalid_argument("--worker must be redis://HOST:PORT; for a count, use --workers");
  }
  const redis::Client redis = remote::connect(options.url, options.threads * lanes.size());
  remote::OutageLog log(redis.address());
  const Promise<> stop = terminated(options.grace);

  Event joined;
  const Promise<> announcement = joined.wait().then([&] {
    fmt::print("working for {}\n", redis.address());
    std::fflush(stdout);
  });

  std::deque<LaneWorker> workers;
  std::vector<Promise<>> fetchers;
  for (const Lane& lane : lanes) {
    LaneWorker& worker = workers.emplace_back(lane, options, redis, log, joined);
    for (int thread = 0; thread < options.threads; ++thread) {
      fetchers.push_back(spawn([&] { worker.take_jobs(stop); }, "job fetcher"));
    }
  }
  await(stop);
  announcement.cancel();
  const Handle deadline = Loop::current().after(options.grace, [] {
    service::log("the grace period is over: other workers will claim the jobs in hand");
    std::_Exit(0);
  });
  await(all(std::move(fetchers)));
}

}  // namespace capstone
