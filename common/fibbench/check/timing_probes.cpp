// The probes of what a server does in time. A loaded machine can make anything late, but nothing
// early. So "too soon" is judged at once, and "too slow" only if it holds in each of several tries.

#include <csignal>
#include <deque>
#include <thread>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <fibbench/check/client.hpp>
#include <fibbench/check/probes.hpp>

namespace bench::check {
namespace {

constexpr int tries = 3;

/// How much sooner than asked a timer may fire: some runtimes count in whole milliseconds, from
/// the start of the loop's tick.
constexpr auto rounding = 20ms;

long milliseconds_since(Clock::time_point start) { return (Clock::now() - start) / 1ms; }

/// Whether the server closes the connection within this time.
bool closes_within(Client& client, Clock::duration time) {
  try {
    client.connection().read_line(time);
    return client.connection().ended();
  } catch (const std::system_error&) {
    return true;  // With a reset.
  }
}

void expect_idle_close(const Subject& subject, Client& client, Clock::time_point last_sent) {
  for (Patience patience(subject); !closes_within(client, Patience::tick);) {
    if (patience.lasts() || Clock::now() < last_sent + 4 * idle_limit) continue;
    throw Finding{&causes::no_idle_timeout, fmt::format("After {} ms of silence it was still open.",
                                                        milliseconds_since(last_sent))};
  }
  if (Clock::now() < last_sent + idle_limit - rounding) {
    throw Finding{&causes::early_timeout, fmt::format("It was closed after {} ms of silence.",
                                                      milliseconds_since(last_sent))};
  }
}

/// Expects the reply to `n`, which was asked at `sent`, and no sooner than its delay allows.
void expect_delayed(Client& client, int n, Clock::time_point sent) {
  try {
    client.expect(reply_for(n));
  } catch (Finding& finding) {
    // Without a delay, the earlier probes had their replies.
    if (finding.cause == &causes::no_reply) finding.cause = &causes::late_timer;
    throw;
  }
  if (Clock::now() < sent + request_delay - rounding) {
    throw Finding{&causes::early_reply,
                  fmt::format("A reply came after {} ms.", milliseconds_since(sent))};
  }
}

/// Sends the request `n`, and returns when that was.
Clock::time_point send_request(Client& client, int n) {
  const auto now = Clock::now();
  client.send(fmt::format("{}\n", n));
  return now;
}

void expect_rest_during_delay(const Subject& subject, Client& client, bool asks_again,
                              const Cause& cause) {
  for (int attempt = 1;; ++attempt) {
    const auto sent = send_request(client, 10);
    client.wait_until_read();
    if (asks_again) send_request(client, 11);
    const std::optional<std::string> activity = subject.unrest(1);
    expect_delayed(client, 10, sent);
    if (asks_again) expect_delayed(client, 11, sent);
    if (!activity) return;
    if (attempt == 2 * tries)
      throw Finding{&cause, fmt::format("While it waits, it {}.", *activity)};
  }
}

/// Whether the server never sleeps in the next sixth of a second, and is more than just held up.
bool spins(const Subject& subject) {
  const auto cpu_before = subject.cpu();
  for (int look = 0; look < 15; ++look) {
    std::this_thread::sleep_for(10ms);
    if (!is_runnable(*subject.id())) return false;
  }
  return subject.cpu() - cpu_before > 10ms;
}

/// Asks on the side for twice the idle limit. Returns when it last did, or nothing if we were held
/// up for so long that the server was right to close.
std::optional<Clock::time_point> keep_busy(const Subject& subject, Client& client) {
  const auto start = Clock::now();
  auto last_sent = start;
  while (Clock::now() < start + 2 * idle_limit) {
    if (closes_within(client, idle_limit / 5)) {
      expect_idle_close(subject, client, last_sent);
      return std::nullopt;
    }
    const auto previous = std::exchange(last_sent, send_request(client, 10));
    try {
      client.expect(reply_for(10));
    } catch (...) {
      if (Clock::now() >= previous + idle_limit - rounding) return std::nullopt;
      throw Finding{&causes::early_timeout, "It was closed while it was still asking."};
    }
  }
  return last_sent;
}

void expect_refusal(const Subject& subject) {
  for (Patience patience(subject); listener_at(subject.address());) {
    if (!patience.lasts()) throw Finding{&causes::still_listens, "It kept its listening socket."};
    std::this_thread::sleep_for(Patience::tick);
  }
}

void expect_clean_exit(const Subject& subject) {
  Patience patience(subject);
  while (!subject.exit_code(Patience::tick)) {
    if (!patience.lasts()) throw Finding{&causes::never_stops, "The replies came, and it ran on."};
  }
  if (subject.exit_code() != 0) throw Finding{&causes::unclean_stop, subject.ending()->happened};
}

}  // namespace

std::string idle_timeout(Trial& trial) {
  const std::string setting = "I started the server with --idle-timeout 0.4. ";
  trial.doing = setting + "One client connected and sent nothing.";
  const auto connected = Clock::now();
  Client silent(trial.subject);
  expect_idle_close(trial.subject, silent, connected);

  trial.doing = setting + "A client asked every 80 ms for a while, and then fell silent.";
  for (int attempt = 0; attempt < tries; ++attempt) {
    Client busy(trial.subject);
    if (const auto last_sent = keep_busy(trial.subject, busy)) {
      expect_idle_close(trial.subject, busy, *last_sent);
      return "a silent client is closed in time, and a busy one is kept";
    }
  }
  throw Skip{"this machine is too busy for me to ask every 80 ms"};
}

std::string delay(Trial& trial) {
  const std::string setting = "I started the server with --delay-ms 250. ";
  trial.doing = setting + "One client asked, and I watched the server's CPU time.";
  Client client(trial.subject);
  expect_rest_during_delay(trial.subject, client, false, causes::busy_polling);
  trial.doing = setting + "One client asked again while it waited, and I watched the CPU time.";
  expect_rest_during_delay(trial.subject, client, true, causes::spins_on_input);

  constexpr int crowd = 8;
  trial.doing = setting + fmt::format("{} clients asked, 10 ms apart.", crowd);
  for (int attempt = 1;; ++attempt) {
    std::deque<Client> clients;
    std::vector<Clock::time_point> sent;
    for (int n = 0; n < crowd; ++n) {
      sent.push_back(send_request(clients.emplace_back(trial.subject), n));
      std::this_thread::sleep_for(10ms);
    }
    for (int n = 0; n < crowd; ++n) expect_delayed(clients[n], n, sent[n]);
    const long took = milliseconds_since(sent.back());
    if (took * 1ms < 2 * request_delay) return "each request waits, and nobody else does";
    if (attempt == tries) {
      throw Finding{
          took * 1ms > (crowd - 2) * request_delay ? &causes::shared_delay : &causes::late_timer,
          fmt::format("The last one waited {} ms.", took)};
    }
  }
}

std::string overlap(Trial& trial) {
  const std::vector<int> numbers{22, 3, 9, 4};
  trial.doing = "I started the server with --delay-ms 250, and sent four requests in one write.";
  Client client(trial.subject);
  for (int attempt = 1;; ++attempt) {
    const auto sent = Clock::now();
    client.send(fmt::format("{}\n", fmt::join(numbers, "\n")));
    try {
      for (const int n : numbers) expect_delayed(client, n, sent);
    } catch (Finding& finding) {
      if (finding.cause == &causes::wrong_reply) finding.cause = &causes::out_of_order;
      throw;
    }
    const long took = milliseconds_since(sent);
    if (took * 1ms < 2 * request_delay - rounding) {
      return "the delays of a batch overlap, and its replies keep their order";
    }
    if (attempt == tries) {
      throw Finding{&causes::serial_delays, fmt::format("Four delays of 250 ms took {} ms.", took)};
    }
  }
}

std::string graceful_stop(Trial& trial) {
  trial.doing =
      "I started the server with --delay-ms 600. One client was silent, and the server had read "
      "two requests of another when I sent SIGTERM.";
  Client silent(trial.subject);
  Client waiting(trial.subject);
  silent.wait_until_read();
  Clock::time_point sent;
  for (int attempt = 1;; ++attempt) {
    sent = Clock::now();
    waiting.send("27\n10\n");
    waiting.wait_until_read();
    if (Clock::now() < sent + stop_delay / 2) break;
    if (attempt == tries) throw Skip{"this machine is too busy for me to send the signal in time"};
    for (const int n : {27, 10}) waiting.expect(reply_for(n));
  }
  trial.ends_server = true;
  trial.subject.signal(SIGTERM);
  const bool spun = spins(trial.subject) && Clock::now() < sent + stop_delay;
  try {
    for (const int n : {27, 10}) waiting.expect(reply_for(n));
  } catch (...) {
    const std::optional<Finding> death = trial.subject.ending(300ms);
    const int code = trial.subject.exit_code().value_or(0);
    if (code == 128 + SIGTERM) throw Finding{&causes::killed_by_sigterm, death->happened};
    if (code > 128) throw Finding(*death);
    throw Finding{&causes::abrupt_stop, "A reply never came. " + (death ? death->happened : "")};
  }
  if (spun) throw Finding{&causes::spins_on_signal, "It never slept while the requests waited."};
  expect_refusal(trial.subject);
  expect_clean_exit(trial.subject);
  return "SIGTERM finishes what has arrived, and then the server exits with 0";
}

}  // namespace bench::check
