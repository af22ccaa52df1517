#include <fibbench/load/clients.hpp>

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

constexpr std::chrono::seconds a_moment{1};

/// The next line with its newline, or as much of it as came.
std::string await_reply(Connection& connection, Seconds patience, bool sent_newline) {
  const auto all = std::chrono::duration_cast<Clock::duration>(patience);
  const auto quietly = std::min<Clock::duration>(all, a_moment);
  std::optional<std::string> line = connection.read_line(quietly);
  if (!line && !connection.ended() && all > quietly) {
    if (connection.unread().empty()) {
      fmt::print(stderr, "no reply yet; waiting\n");
    } else {
      fmt::print(stderr, "received {:.60?} and no newline yet; waiting\n", connection.unread());
    }
    line = connection.read_line(all - quietly);
  }
  if (line) return *line + '\n';
  if (!connection.unread().empty()) return std::string(connection.unread());
  if (connection.ended()) throw std::runtime_error("the server closed the connection");
  throw std::runtime_error(fmt::format(
      "starved: no reply in {}; is the server busy with another client{}?", show(patience),
      sent_newline ? "" : ", or was it started without --framing read"));
}

/// Every request is the same, so a reply too many would pass for the next one, and be very quick.
void expect_nothing_more(Connection& connection, Clock::duration patience) {
  const std::optional<std::string> line = connection.read_line(patience);
  if (!line && connection.unread().empty()) return;
  throw std::runtime_error(fmt::format("the server sent a reply that nobody asked for: {:.60?}",
                                       line ? *line + '\n' : std::string(connection.unread())));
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
    expect_nothing_more(connection, {});
    latency.add(time);
    fmt::print("fibonacci({}) = {} in {}\n", n, reply.substr(0, reply.size() - 1), show(time));
    std::fflush(stdout);
  } while (--count > 0 && Clock::now() - start < Seconds(options.duration));
  connection.half_close();  // The server closes in turn, after all that it has to say.
  expect_nothing_more(
      connection, a_moment + std::chrono::duration_cast<Clock::duration>(latency.percentile(100)));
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
  if (tally.replies == 0 && tally.abandoned == 0) {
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
  if (tally.abandoned > 0) {
    std::fflush(stdout);
    throw std::runtime_error(fmt::format(
        "the server hangs or has fallen behind: {} after the last request, it still owed replies "
        "to {} of the clients that it had served",
        show(Seconds(options.patience)), show(tally.abandoned, Unit::count)));
  }
}

}  // namespace bench
