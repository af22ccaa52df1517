// The probes of what a server does after SIGTERM.

#include <csignal>
#include <thread>

#include <fmt/format.h>

#include <fibbench/check/client.hpp>
#include <fibbench/check/probes.hpp>

namespace bench::check {
namespace {

void expect_refusal(const Subject& subject) {
  for (Patience patience(subject); const auto holder = listener_at(subject.address());) {
    if (!patience.lasts()) {
      if (holder != subject.id()) blame_heir(*holder);
      throw Finding{&causes::still_listens, "It kept its listening socket."};
    }
    std::this_thread::sleep_for(Patience::tick);
  }
}

void blame_signal_if_killed(const Subject& subject) {
  const int code = subject.exit_code().value_or(0);
  if (code == 128 + SIGTERM) throw Finding{&causes::killed_by_sigterm, subject.ending()->happened};
  if (code > 128) throw Finding(*subject.ending());
}

/// Waits for the server's end, and returns its exit code.
int expect_exit(const Subject& subject, const Finding& otherwise) {
  for (Patience patience(subject); !subject.exit_code(Patience::tick);) {
    if (!patience.lasts()) throw Finding(otherwise);
  }
  blame_signal_if_killed(subject);
  return *subject.exit_code();
}

void expect_clean_exit(const Subject& subject) {
  if (expect_exit(subject, {&causes::never_stops, "The replies came, and it ran on."}) != 0) {
    throw Finding{&causes::unclean_stop, subject.ending()->happened};
  }
}

/// After SIGTERM: blames `cause` unless this reply comes, or the server has died of a signal.
void expect_last_reply(const Subject& subject, Client& client, std::string_view reply,
                       const Cause& cause) {
  try {
    client.expect(reply);
  } catch (...) {
    const std::optional<Finding> death = subject.ending(300ms);
    blame_signal_if_killed(subject);
    throw Finding{&cause, "A reply never came. " + (death ? death->happened : "")};
  }
}

void terminate(Trial& trial) {
  trial.ends_server = true;
  trial.subject.signal(SIGTERM);
}

/// Lets the grace period run out on a computation, and returns the server's exit code.
int outlast_the_grace_period(Trial& trial, const Cause& if_it_runs_on) {
  trial.doing = "I asked for 45 twice, and sent SIGTERM.";
  Client client(trial.subject);
  client.send("45\n45\n");
  client.wait_until_read();
  const auto start = Clock::now();
  terminate(trial);
  const int code = expect_exit(trial.subject, {&if_it_runs_on, "It ran on, and computed."});
  if (Clock::now() < start + grace_period - rounding) {
    throw Finding{&causes::short_grace,
                  fmt::format("It exited after {} ms.", milliseconds_since(start))};
  }
  return code;
}

}  // namespace

std::string graceful_stop(Trial& trial) {
  trial.doing =
      "One client was silent, and the server had read two requests of another when I sent SIGTERM.";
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
  terminate(trial);
  const bool spun = trial.subject.spins() && Clock::now() < sent + stop_delay;
  for (const int n : {27, 10}) {
    expect_last_reply(trial.subject, waiting, reply_for(n), causes::abrupt_stop);
  }
  if (spun) throw Finding{&causes::spins_on_signal, "It never slept while the requests waited."};
  expect_refusal(trial.subject);
  expect_clean_exit(trial.subject);
  return "SIGTERM finishes what has arrived, and then the server exits with 0";
}

std::string stop_in_mid_job(Trial& trial) {
  trial.doing = "I looked for a request that takes a while.";
  int n = long_request(trial.subject) - 1;
  Client cut_off(trial.subject);
  cut_off.send("3");
  cut_off.wait_until_read();
  Client heavy(trial.subject);
  std::optional<Client> newcomer;
  while (!newcomer) {
    if (++n > 45) throw Skip{"every job ended before I could send the signal"};
    trial.doing = fmt::format(
        R"(I sent SIGTERM while a worker computed fibonacci({}). Another client had sent "3" with )"
        "no newline, and a third was in the backlog with a request.",
        n);
    heavy.send(fmt::format("{}\n", n));
    heavy.wait_until_read();
    trial.subject.interrupt([&] {
      if (heavy.line_within({})) return;  // Too late: try a longer job.
      terminate(trial);
      newcomer.emplace(trial.subject).send("10\n");
    });
  }
  expect_last_reply(trial.subject, heavy, reply_for(n), causes::job_dropped);
  expect_last_reply(trial.subject, *newcomer, reply_for(10), causes::backlog_dropped);
  expect_clean_exit(trial.subject);
  if (const auto reply = cut_off.connection().read_line({})) {
    throw Finding{&causes::half_line_answered, fmt::format("It answered {:?}.", *reply)};
  }
  return "a running job and the backlog are answered, and half a line is not";
}

std::string stop_late_reader(Trial& trial) {
  trial.doing =
      "I asked for 400 KB of replies, read none, and sent SIGTERM. When the server had come to "
      "rest, I sent one more request, and then read.";
  Client client(trial.subject);
  const int room = 65536;  // So that most of them have to wait in the server's kernel.
  set_option(client.connection().socket(), SOL_SOCKET, SO_RCVBUF, room);
  client.send("x\n");
  const std::string error = client.expect(Client::any_error);
  const std::size_t requests = 400'000 / (error.size() + 1);
  client.send(repeated("x\n", requests));
  client.wait_until_read();
  terminate(trial);
  trial.subject.wait_until_it_rests();
  if (!trial.subject.exit_code(100ms)) trial.subject.wait_until_it_rests();
  client.send("x\n");
  for (std::size_t count = 0; count < requests; ++count) {
    expect_last_reply(trial.subject, client, error, causes::closes_too_soon);
  }
  expect_clean_exit(trial.subject);
  return "a client that reads late, and sends on, gets all its replies";
}

std::string grace(Trial& trial) {
  if (outlast_the_grace_period(trial, causes::endless_grace) == 0) {
    throw Finding{&causes::silent_loss, "It left the requests unanswered, and exited with 0."};
  }
  return "the grace period ends, and the exit code says that requests were lost";
}

std::string clean_return(Trial& trial) {
  outlast_the_grace_period(trial, causes::no_return);
  if (!trial.subject.output().ends_with("\nstopped\n")) {
    throw Finding{&causes::no_return, R"(It exited, and its last line was not "stopped".)"};
  }
  return "after the grace period, the server ends its jobs and returns from main";
}

}  // namespace bench::check
