// The probes of where a server computes, and of whether it stops when nobody wants the result.

#include <thread>
#include <utility>

#include <fmt/format.h>

#include <fibbench/check/client.hpp>
#include <fibbench/check/probes.hpp>

namespace bench::check {
namespace {

constexpr int largest = 45;

/// Whether a neighbour gets ten replies while the server computes fibonacci(n). With one thread
/// it gets a few at most, before the computation starts.
bool neighbour_overtakes(const Subject& subject, int n) {
  Client heavy(subject);
  Client neighbour(subject);
  heavy.ask(1);
  neighbour.ask(1);
  heavy.send(fmt::format("{}\n", n));
  const auto deadline = Clock::now() + 20s;
  neighbour.send("1\n");
  for (int replies = 0; replies < 10;) {
    if (const auto line = heavy.line_within(1ms)) {
      if (line->starts_with("error: ")) {
        throw Skip{fmt::format("the server refuses n = {}, and less is too quick to tell", n)};
      }
      compare_reply(*line, reply_for(n));
      return false;
    }
    if (const auto line = neighbour.line_within({})) {
      compare_reply(*line, reply_for(1));
      neighbour.send("1\n");
      ++replies;
    }
    if (Clock::now() > deadline)
      throw Finding{&causes::computes_on_loop, "No reply in 20 seconds."};
  }
  std::optional<std::string> line = heavy.line_within(deadline - Clock::now());
  compare_reply(line ? *line : heavy.line(), reply_for(n));
  return true;
}

/// Whether the server comes to rest within a fifth of a second of CPU time.
bool stops_computing(const Subject& subject) {
  const auto before = subject.cpu();
  // It must rest three times in a row, since one rest could be the gap between two jobs.
  for (int rests = 0; rests < 3; rests = is_runnable(*subject.id()) ? 0 : rests + 1) {
    if (subject.cpu() - before > 200ms) return false;
    std::this_thread::sleep_for(5ms);
  }
  return true;
}

}  // namespace

int long_request(const Subject& subject) {
  Client client(subject);
  for (int n = 25;; n += 2) {
    const auto before = subject.cpu();
    client.ask(n);
    if (subject.cpu() - before > 12ms || n + 2 == largest) return n + 2;
  }
}

std::string heavy_neighbour(Trial& trial) {
  trial.need_two_clients();
  // Servers differ a hundredfold in speed, so n grows until the computation is long enough.
  bool suspected = false;
  for (int n = 25;;) {
    trial.doing =
        fmt::format("One client asked for fibonacci({}), and another for fibonacci(1).", n);
    const auto start = Clock::now();
    const auto cpu_before = trial.subject.cpu();
    if (neighbour_overtakes(trial.subject, n)) {
      return fmt::format("others are served while fibonacci({}) is computed", n);
    }
    const auto took = std::chrono::duration_cast<std::chrono::milliseconds>(Clock::now() - start);
    if (n == largest && took < 200ms) {
      throw Finding{&causes::no_load, fmt::format("The reply took only {} ms.", took.count())};
    }
    if (n < largest && took <= 1500ms && trial.subject.cpu() - cpu_before <= 250ms) {
      n += 2;
      suspected = false;
    } else if (trial.expects_wall || std::exchange(suspected, true)) {
      // This takes two slow tries, since in the first the server may tidy up after another probe.
      throw Finding{&causes::computes_on_loop,
                    fmt::format("Others waited {} ms for fibonacci({}).", took.count(), n)};
    }
  }
}

std::string job_order(Trial& trial) {
  if (!trial.subject.id()) throw Skip{"I cannot find the server's process; try -- COMMAND"};
  trial.doing = "I looked for a request that takes a while.";
  const int n = long_request(trial.subject);
  trial.doing = fmt::format(R"(I sent "{}\n20\n" in one write: a long job, and a short one.)", n);
  Client client(trial.subject);
  client.send(fmt::format("{}\n20\n", n));
  for (const int asked : {n, 20}) client.expect(reply_for(asked), causes::out_of_order);

  trial.doing =
      fmt::format("A client asked for {}, and reset its connection. Another connected.", n);
  client.send(fmt::format("{}\n", n));
  client.wait_until_read();
  client.connection().reset();
  std::this_thread::sleep_for(5ms);  // So that its descriptor may be free again.
  Client next(trial.subject);
  trial.subject.wait_until_it_rests();
  next.send("10\n");
  next.expect(reply_for(10), causes::stale_reply);
  return "each job's reply goes to its own client, in the order asked";
}

std::string abandoned_job(Trial& trial) {
  if (!trial.subject.id()) throw Skip{"I cannot find the server's process; try -- COMMAND"};
  trial.doing =
      "A client asked for fibonacci(45), sent one more request, and reset its connection.";
  Client client(trial.subject);
  client.send("45\n");
  client.wait_until_read();
  client.send("45\n");
  client.connection().reset();
  if (!stops_computing(trial.subject)) {
    throw Finding{&causes::computes_for_nobody, "The server went on computing for it."};
  }
  Client(trial.subject).ask(20);
  return "the computation of a client that resets is stopped";
}

std::string deadline(Trial& trial) {
  trial.doing = R"(I sent "20\n", and then "45\n10\n".)";
  Client client(trial.subject);
  client.send("20\n");
  const std::string first = client.line();  // On a busy machine, even this may miss its deadline.
  if (!first.starts_with("error: ")) compare_reply(first, reply_for(20));
  std::this_thread::sleep_for(request_deadline / 2);

  const auto sent = Clock::now();
  client.send("45\n10\n");
  client.insist_on(Client::any_error, causes::no_deadline);
  if (Clock::now() < sent + request_deadline - rounding) {
    throw Finding{&causes::early_deadline,
                  fmt::format("The error came after {} ms.", milliseconds_since(sent))};
  }
  client.expect(reply_for(10), causes::early_deadline);
  if (!stops_computing(trial.subject)) {
    throw Finding{&causes::computes_past_deadline, "The error came, and the server computed on."};
  }
  return "a request that takes too long gets an error, and its computation stops";
}

}  // namespace bench::check
