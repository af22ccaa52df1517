// The probes of what a server does in time. A loaded machine can make anything late, but nothing
// early. So "too soon" is judged at once, and "too slow" only if it holds in each of several tries.

#include <deque>
#include <thread>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <fibbench/check/client.hpp>
#include <fibbench/check/probes.hpp>

namespace bench::check {
namespace {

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
  client.expect(reply_for(n));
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
    const bool looks_in_time = Clock::now() < sent + request_delay / 2;
    const std::optional<std::string> activity = subject.unrest(1);
    expect_delayed(client, 10, sent);
    if (asks_again) expect_delayed(client, 11, sent);
    if (!activity && (looks_in_time || attempt == 2 * tries)) return;
    if (attempt == 2 * tries)
      throw Finding{&cause, fmt::format("While it waits, it {}.", *activity)};
  }
}

/// Keeps asking for twice the idle limit. Returns the time of the last request, or nothing if we
/// were held up for so long that the server was right to close.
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

}  // namespace

std::string idle_timeout(Trial& trial) {
  trial.doing = "One client connected and sent nothing.";
  const auto connected = Clock::now();
  Client silent(trial.subject);
  expect_idle_close(trial.subject, silent, connected);

  trial.doing = "A client asked every 80 ms for a while, and then fell silent.";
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
  // Without a delay, the earlier probes had their replies.
  trial.likelier[&causes::no_reply] = &causes::late_timer;
  trial.doing = "One client asked, and I watched the server's CPU time.";
  Client client(trial.subject);
  expect_rest_during_delay(trial.subject, client, false, causes::busy_polling);
  trial.doing = "One client asked again while it waited, and I watched the CPU time.";
  expect_rest_during_delay(trial.subject, client, true, causes::spins_on_input);

  constexpr int crowd = 8;
  trial.doing = fmt::format("{} clients asked, 10 ms apart.", crowd);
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

std::string busy_not_idle(Trial& trial) {
  trial.doing = "I asked once.";
  trial.likelier[&causes::dropped_connection] = &causes::delay_is_idleness;
  const auto start = Clock::now();
  Client client(trial.subject);
  if (send_request(client, 10) > start + idle_limit / 2)
    throw Skip{"I was too slow to ask in time"};
  client.expect(reply_for(10));
  return "the time of a delay does not count as the client's silence";
}

std::string leaver(Trial& trial) {
  trial.doing =
      "Two clients asked for 12. One closed its sending side, and the other reset its connection.";
  Client finished(trial.subject);
  Client crashed(trial.subject);
  for (Client* const client : {&finished, &crashed}) send_request(*client, 12);
  for (Client* const client : {&finished, &crashed}) client->wait_until_read();
  finished.connection().half_close();
  crashed.connection().reset();
  if (trial.subject.spins()) throw Finding{&causes::spins_on_leaver, "The server never slept."};

  trial.doing += " Then a third asked for 10.";
  Client next(trial.subject);
  const auto sent = send_request(next, 10);
  std::this_thread::sleep_for(long_delay / 2);  // A probe's patience is less than this delay.
  trial.likelier[&causes::dropped_connection] = &causes::closes_with_replies_due;
  finished.expect(reply_for(12));
  trial.likelier.clear();
  next.expect(reply_for(10), causes::stale_reply);
  if (Clock::now() < sent + long_delay - rounding)
    throw Finding{&causes::stale_reply, "Its reply came when the second one's delay was over."};
  finished.expect_end();
  return "a client may leave during its delay, in either way";
}

std::string overlap(Trial& trial) {
  const std::vector<int> numbers{22, 3, 9, 4};
  trial.doing = "I sent four requests in one write.";
  trial.likelier[&causes::no_reply] = &causes::late_timer;
  trial.likelier[&causes::wrong_reply] = &causes::out_of_order;
  Client client(trial.subject);
  for (int attempt = 1;; ++attempt) {
    const auto sent = Clock::now();
    client.send(fmt::format("{}\n", fmt::join(numbers, "\n")));
    for (const int n : numbers) expect_delayed(client, n, sent);
    const long took = milliseconds_since(sent);
    if (took * 1ms < 2 * request_delay - rounding) {
      return "the delays of a batch overlap, and its replies keep their order";
    }
    if (attempt == tries || (trial.expects_wall && took * 1ms >= 4 * request_delay - rounding)) {
      throw Finding{&causes::serial_delays, fmt::format("Four delays of 250 ms took {} ms.", took)};
    }
  }
}

}  // namespace bench::check
