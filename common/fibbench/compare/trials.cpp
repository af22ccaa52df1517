#include <fibbench/compare/trials.hpp>

#include <algorithm>

#include <fmt/format.h>

#include <fibbench/driver/usage.hpp>

namespace bench {
namespace {

// Only a client that is being starved waits these out.
constexpr Seconds greeting_patience{0.1};
constexpr Seconds mass_greeting_patience{0.3};
// Enough for an interpreter to finish its heavy requests.
constexpr Seconds reply_patience{20};

/// The meter runs while the clients are there. Once they leave, so may processes of the server's,
/// and their CPU time would then look like a stranger's.
class TrialCrowd : public Crowd {
 public:
  explicit TrialCrowd(const Trial& trial)
      : Crowd(trial.server.address(), reply_patience), meter_(trial.meter) {
    meter_.start();
  }
  ~TrialCrowd() { meter_.stop(); }

 private:
  InterferenceMeter& meter_;
};

Tally join(Crowd& crowd, const Demand& demand) {
  return crowd.join(demand, demand.connections > 256 ? mass_greeting_patience : greeting_patience);
}

Sample latencies_of(const Tally& tally) {
  if (tally.starved > 0) return {{"starved", tally.starved}};
  return {{"starved", 0},
          {"p50", tally.latency.percentile(50).count()},
          {"p99", tally.latency.percentile(99).count()}};
}

struct Costed {
  Tally tally;
  Seconds cpu;

  double cpu_per_request() const { return cpu.count() / double(tally.replies); }
};

/// One group alone on the server, after a warm-up that lets caches fill and compilers compile.
Costed run_costed(const Trial& trial, const Demand& demand) {
  TrialCrowd crowd(trial);
  join(crowd, demand);
  crowd.run(trial.warm_up, reply_patience);
  // A throng gets twice the time: one request from each of its clients takes about 0.1 s, and the
  // server is partly idle during the first and the last of those rounds.
  const Seconds window = trial.window * (demand.connections > 1000 ? 2 : 1);
  const auto before = cpu_time(trial.server.id());
  Tally tally = crowd.run(window, reply_patience).front();
  if (tally.replies == 0) throw std::runtime_error("no client got a reply");
  return {std::move(tally), cpu_time(trial.server.id()) - before};
}

}  // namespace

Sample measure_two_heavy(const Trial& trial) {
  const Demand heavy{.n = trial.machine.heavy_n};
  TrialCrowd crowd(trial);
  crowd.join(heavy, reply_patience);
  const Seconds alone = crowd.run(trial.window * 0.6, reply_patience)[0].latency.percentile(50);
  join(crowd, heavy);
  // At least three replies each: the very first has no other request to wait behind.
  const auto both = crowd.run(std::max(trial.window * 1.2, alone * 5.5), reply_patience);
  const Seconds first = both[0].latency.percentile(50);
  const Seconds second = both[1].latency.percentile(50);

  Sample sample{{"alone", alone.count()}, {"first", first.count()}, {"starved", both[1].starved}};
  if (both[1].starved == 0) {
    sample["second"] = second.count();
    sample["slowdown"] = std::max(first, second) / alone;
  }
  return sample;
}

Sample measure_idle(const Trial& trial) {
  TrialCrowd crowd(trial);
  join(crowd, {.connections = idle_clients, .depth = 0});
  const auto start = Clock::now();
  const auto before = cpu_time(trial.server.id());
  crowd.run(trial.window, reply_patience);
  const Seconds used = cpu_time(trial.server.id()) - before;
  return {{"cpu", used / (Clock::now() - start)}};
}

Sample measure_throughput(const Trial& trial, const Demand& demand) {
  const Costed run = run_costed(trial, demand);
  Sample sample{{"throughput", run.tally.throughput()},
                {"cpu_per_request", run.cpu_per_request()},
                {"busy", std::min(1.0, run.cpu / run.tally.elapsed)},
                {"starved", run.tally.starved}};
  if (run.tally.starved == 0) sample["p99"] = run.tally.latency.percentile(99).count();
  return sample;
}

Sample measure_holding(const Trial& trial) {
  // The one active client comes first, and warms the server up: code and buffers that are paged in
  // once must not count as the cost of a connection.
  TrialCrowd crowd(trial);
  crowd.join({}, reply_patience);
  crowd.run(trial.warm_up, reply_patience);
  const auto before = double(memory_used(trial.server.id()));
  Sample sample;
  const int most = trial.machine.most_connections;
  int connected = 1;
  double held = 0;
  for (const int size : {1, 10, 100, 1000, most}) {
    if (size > most) continue;
    if (size > connected) {
      held += double(join(crowd, {.connections = size - connected, .depth = 0}).replies);
      connected = size;
    }
    if (held + 1 < size) break;
    const Tally tally = crowd.run(trial.window / 10, reply_patience).front();
    sample[fmt::format("round_trip_at_{}", size)] = tally.latency.percentile(50).count();
  }
  const double growth = std::max(0.0, double(memory_used(trial.server.id())) - before);
  const Tally active = crowd.run(trial.window / 2, reply_patience).front();

  sample["served"] = held + 1;
  sample["round_trip"] = active.latency.percentile(50).count();
  if (held >= fewest_for_memory) sample["memory"] = growth / held;
  return sample;
}

Sample measure_light_beside_heavy(const Trial& trial) {
  TrialCrowd crowd(trial);
  join(crowd, {.connections = heavy_clients, .n = trial.machine.heavy_n});
  join(crowd, {.rate = light_rate});
  const auto tallies = crowd.run(trial.window * 2, reply_patience);
  const Tally& heavy = tallies[0];
  Sample sample = latencies_of(tallies[1]);
  sample["heavy_rate"] = heavy.throughput();
  sample["starved"] += heavy.starved;
  return sample;
}

// Nobody waits for the long jobs: they end with the server.
Sample measure_short_beside_long(const Trial& trial) {
  TrialCrowd crowd(trial);
  join(crowd, {.connections = heavy_clients, .n = long_n});
  join(crowd, {.n = short_n, .rate = short_rate});
  return latencies_of(crowd.run(trial.window * 2, short_patience)[1]);
}

Sample measure_fixed_rates(const Trial& trial) {
  Sample sample;
  for (const int rate : {1000, 10'000, 20'000}) {
    const Costed run = run_costed(trial, {.connections = paced_clients, .rate = double(rate)});
    sample[fmt::format("cpu_at_{}", rate)] = run.cpu_per_request();
    sample["starved"] = std::max<double>(sample["starved"], run.tally.starved);
  }
  return sample;
}

Sample measure_bursts(const Trial& trial) {
  Sample sample;
  for (const int clients : {1000, 10'000}) {
    const Tally tally = TrialCrowd(trial).visit(clients, reply_patience);
    if (tally.starved == 0)
      sample[fmt::format("mean_of_{}", clients)] = tally.latency.mean().count();
    sample["starved"] += tally.starved;
  }
  return sample;
}

}  // namespace bench
