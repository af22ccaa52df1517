#include <bench/load/clients.hpp>

#include <algorithm>
#include <cstdio>
#include <stdexcept>

#include <fmt/format.h>

namespace bench {
namespace {

/// Connects, or throws with the likely remedy.
Connection reach(const ClientOptions& options) {
  const auto address = fibloop::os::Address::resolve(options.host, options.port);
  try {
    return Connection(address);
  } catch (const std::system_error& error) {
    throw std::runtime_error(fmt::format(
        "cannot {}; start a server (make run-stage1), or give its --port", error.what()));
  }
}

std::string await_reply(Connection& connection, Seconds patience, bool sent_newline) {
  const auto all = std::chrono::duration_cast<Clock::duration>(patience);
  const auto quietly = std::min<Clock::duration>(all, std::chrono::seconds(1));
  std::optional<std::string> line = connection.read_line(quietly);
  if (!line && !connection.ended() && all > quietly) {
    fmt::print(stderr, "no reply yet; waiting\n");
    line = connection.read_line(all - quietly);
  }
  if (line) return *line + '\n';
  if (connection.ended()) throw std::runtime_error("the server closed the connection");
  throw std::runtime_error(fmt::format(
      "starved: no reply in {}; is the server busy with another client{}?", show(patience),
      sent_newline ? "" : ", or was it started without --framing read"));
}

void print_percentiles(const Histogram& latency) {
  fmt::print("latency     mean {}, p50 {}, p90 {}, p99 {}, max {}\n", show(latency.mean()),
             show(latency.percentile(50)), show(latency.percentile(90)),
             show(latency.percentile(99)), show(latency.percentile(100)));
}

}  // namespace

void run_latency(const ClientOptions& options, int n, int count, bool sends_newline) {
  const Question question(n);
  Connection connection = reach(options);
  Histogram latency;
  const auto start = Clock::now();
  do {
    const auto sent = Clock::now();
    connection.send(sends_newline ? question.request : std::to_string(n));
    const std::string reply = await_reply(connection, Seconds(options.patience), sends_newline);
    const auto time = Clock::now() - sent;
    if (reply != question.reply) question.reject(reply);
    latency.add(time);
    fmt::print("fibonacci({}) = {} in {}\n", n, reply.substr(0, reply.size() - 1), show(time));
    std::fflush(stdout);
  } while (--count > 0 && Clock::now() - start < Seconds(options.duration));
  print_percentiles(latency);
}

void run_load(const ClientOptions& options, const Demand& demand) {
  if (demand.connections > Crowd::capacity()) {
    throw std::runtime_error(fmt::format(
        "the descriptor limit leaves room for {} connections; ask for fewer, or raise ulimit -n",
        Crowd::capacity()));
  }
  Crowd crowd(reach(options).socket().peer_address());
  // Long enough for the kernel to try once more a connection that found the backlog full.
  crowd.join(demand, Seconds(std::min(options.patience, 1.5)));
  const Tally tally = crowd.run(Seconds(options.duration), Seconds(options.patience)).front();
  if (tally.replies == 0) {
    throw std::runtime_error("starved: no client got a reply; is the server busy with another?");
  }
  fmt::print("clients     {} served, {} starved\n",
             show(demand.connections - tally.starved, Unit::count),
             show(tally.starved, Unit::count));
  fmt::print("requests    {} answered and verified in {}, {} unanswered\n",
             show(double(tally.replies), Unit::count), show(tally.elapsed),
             show(double(tally.unanswered), Unit::count));
  fmt::print("throughput  {}\n", show(tally.throughput(), Unit::rate));
  print_percentiles(tally.latency);
}

}  // namespace bench
