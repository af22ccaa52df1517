// The probes that ask how a server waits: who is held up by whom, and what doing nothing costs.
// Where they can, they judge by the order of events, which a loaded machine does not change.

#include <netinet/in.h>
#include <netinet/tcp.h>

#include <algorithm>
#include <limits>
#include <optional>
#include <thread>
#include <utility>
#include <vector>

#include <fmt/format.h>

#include <fibbench/check/client.hpp>
#include <fibbench/check/probes.hpp>
#include <fibloop/os/kernel_queues.hpp>

namespace bench::check {
namespace {

/// Returns when the server has stopped reading from this client and writing to it.
void wait_for_standstill(const Subject& subject, Client& client) {
  std::optional<TcpSocket> before;
  for (int look = 0, unchanged = 0; look < 200; ++look) {
    client.send("");
    subject.give_time(50ms);
    const std::optional<TcpSocket> end = server_end_of(client.connection().socket());
    unchanged = end == std::exchange(before, end) ? unchanged + 1 : 0;
    if (unchanged >= (end && end->unsent > 0 ? 3 : 20)) return;
  }
}

}  // namespace

std::string second_client(Trial& trial) {
  trial.doing = "One client had a reply and stayed connected, silent. Then a second one asked.";
  std::optional<Client> first(trial.subject);
  first->ask(10);
  Client second(trial.subject);
  try {
    second.ask(20);
  } catch (const Finding& finding) {
    const Cause* const cause = finding.cause;
    if (cause != &causes::one_at_a_time && cause != &causes::silence) throw;
    first.reset();
    second.expect(reply_for(20));
    throw Finding{&causes::one_at_a_time, "The second client got no reply until the first left."};
  }
  trial.doing = "Two clients stayed connected and took turns to ask.";
  for (Client* const client : {&*first, &second, &second, &*first}) client->ask(12);
  return "two clients are served at once";
}

std::string idle_cpu(Trial& trial) {
  if (!trial.subject.id()) throw Skip{"I cannot find the server's process; try -- COMMAND"};
  trial.doing =
      "A client had a reply and stayed connected, silent. I watched the server's CPU time.";
  std::optional<Client> client(trial.subject);
  client->ask(10);
  const std::optional<std::string> activity = trial.subject.unrest(trial.expects_wall ? 1 : 5);
  if (!activity) return "with nothing to do, the server sleeps";
  client.reset();
  if (trial.subject.unrest(2)) {
    throw Finding{
        has_unread_eventfd(*trial.subject.id()) ? &causes::unread_eventfd : &causes::busy_polling,
        fmt::format("With nothing to do, it {}.", *activity)};
  }
  throw Finding{&causes::wrong_direction,
                fmt::format("It {} until the client leaves, and then it rests.", *activity)};
}

std::string slow_reader(Trial& trial) {
  trial.doing = R"(I sent "x\n".)";
  Client slow(trial.subject);
  const int room = 65536;  // Setting it keeps the kernel from growing the buffer.
  set_option(slow.connection().socket(), SOL_SOCKET, SO_RCVBUF, room);
  slow.send("x\n");
  const std::string error = slow.expect(Client::any_error);

  // Errors are the longest replies that cost nothing, and Linux buffers up to 4 MB of them.
  // The numbers in between show if any go missing.
  constexpr int errors_a_round = 50;
  const int rounds = static_cast<int>(8'000'000 / (errors_a_round * (error.size() + 1)));
  const auto number_of = [](int round) { return round % 13; };
  trial.doing =
      "I asked for 8 MB of replies, closed my sending side, and read none until the server's "
      "buffer was full.";
  std::string requests;
  for (int round = 0; round < rounds; ++round) {
    requests += fmt::format("{}{}\n", repeated("x\n", errors_a_round), number_of(round));
  }
  slow.finish_sending();
  slow.send(requests);
  wait_for_standstill(trial.subject, slow);
  if (trial.shares) {
    const std::string so_far = std::exchange(trial.doing, trial.doing + " Another client asked.");
    Client(trial.subject).ask(10);
    trial.doing = so_far;
  }
  const std::optional<std::string> activity = trial.subject.unrest(5);
  const auto spun_only_then = [&] { return activity && !trial.subject.unrest(1); };

  if (trial.subject.is_ours())
    trial.doing += " I paused and resumed the server, like Ctrl-Z and fg.";
  trial.subject.interrupt();
  trial.doing += " Then I read.";
  // All went well until the buffer was full, which narrows the causes down.
  trial.likelier[&causes::dropped_connection] = &causes::closes_with_replies_due;
  trial.likelier[&causes::never_woken] = &causes::wrong_direction;
  try {
    for (int round = 0; round < rounds; ++round) {
      // A buffer may fill just between two replies, with no short write. So it fills three times.
      if (round == rounds / 5 || round == 2 * rounds / 5) wait_for_standstill(trial.subject, slow);
      for (int line = 0; line < errors_a_round; ++line) slow.expect(error, causes::short_write);
      slow.expect(reply_for(number_of(round)), causes::short_write);
    }
  } catch (Finding& finding) {
    if (finding.cause == &causes::no_reply) {
      // A writer that waits for input spins while there is some, and sleeps once it has read all.
      finding.cause = spun_only_then() ? &causes::wrong_direction : &causes::short_write;
    }
    throw;
  }
  if (spun_only_then()) {
    throw Finding{
        &causes::wrong_direction,
        fmt::format("Every reply came, but while it cannot write the server {}.", *activity)};
  }
  return trial.shares ? "a client that does not read holds nobody up, and loses nothing"
                      : "a client that reads late loses nothing";
}

std::string flood(Trial& trial) {
  trial.need_two_clients();
  trial.doing =
      "One client sent cheap requests without a break, and read the replies. Another asked.";
  const std::string burst = repeated("1\n", 1 << 19);
  Client flooder(trial.subject);
  const auto keep_flooding = [&] {
    flooder.send(flooder.backlog() < burst.size() ? burst : "");
    // The replies are read and dropped, or a full buffer would make the server pause.
    for (int reads = 0; reads < 1000 && flooder.connection().socket().try_read();) ++reads;
  };
  flooder.send(burst);
  flooder.expect(reply_for(1));
  Client neighbour(trial.subject);
  trial.likelier[&causes::never_pauses] = &causes::greedy_reader;
  trial.likelier[&causes::silence] = &causes::greedy_reader;
  for (int n = 10; n < 15; ++n) {
    neighbour.send(fmt::format("{}\n", n));
    compare_reply(neighbour.line(keep_flooding), reply_for(n));
  }
  flooder.connection().reset();
  return "a client that never stops sending has to share";
}

std::string few_writes(Trial& trial) {
  constexpr std::size_t requests = 200;
  trial.doing = fmt::format(
      "I sent {} cheap requests in one write, and counted the packets of the replies.", requests);
  Client client(trial.subject);
  // The kernel joins small writes while earlier ones are unacknowledged, so one round can mislead
  // either way. A server that gathers needs few packets in nearly every round.
  std::vector<std::size_t> packets;
  while (packets.size() < 9) {
    const std::size_t before = segments_received(client.connection().socket());
    client.send(repeated("10\n", requests));
    for (std::size_t count = 0; count < requests; ++count) client.expect(reply_for(10));
    packets.push_back(segments_received(client.connection().socket()) - before);
  }
  std::ranges::sort(packets);
  const std::size_t median = packets[packets.size() / 2];
  const std::string seen =
      fmt::format("{} replies came in {} packet{}", requests, median, median == 1 ? "" : "s");
  if (median > 4) throw Finding{&causes::write_per_reply, seen + "."};
  return seen;
}

std::string prompt_writes(Trial& trial) {
  trial.doing =
      "I sent two requests with 9 KB of blank lines between them, and timed the second reply.";
  // More than one read of 4096 bytes, so that it makes two small writes.
  const std::string requests = "10\n" + repeated(std::string(999, ' ') + '\n', 9) + "10\n";
  Client client(trial.subject);
  for (int round = 0; round < 20; ++round) client.ask(10);  // Then our kernel delays its ACKs.
  long quickest = std::numeric_limits<long>::max();
  for (int round = 0; round < 3 * tries; ++round) {
    set_option(client.connection().socket(), IPPROTO_TCP, TCP_QUICKACK, 0);
    const auto start = Clock::now();
    client.send(requests);
    for (int reply = 0; reply < 2; ++reply) client.expect(reply_for(10));
    quickest = std::min(quickest, milliseconds_since(start));
    if (quickest < 35) return "a small reply goes out at once";
  }
  throw Finding{&causes::nagle, fmt::format("It never took less than {} ms.", quickest)};
}

std::string bounded_memory(Trial& trial) {
  trial.doing = "I sent requests for as long as the server read them, and read no reply.";
  Client greedy(trial.subject);
  greedy.send("x\n");
  const std::size_t reply_size = greedy.expect(Client::any_error).size() + 1;

  // Well above what the kernel holds, and what any one read can ask for.
  constexpr std::size_t too_much = 24'000'000;
  const std::size_t requests = too_much / reply_size;
  greedy.send(repeated("x\n", requests));
  const fibloop::os::Socket& socket = greedy.connection().socket();
  std::size_t unread = 2 * requests;
  for (std::optional<Patience> patience; !patience || patience->lasts();) {
    greedy.send("");
    std::this_thread::sleep_for(Patience::tick);
    std::size_t now = greedy.backlog() + fibloop::os::send_queue(socket.number()).unacknowledged;
    if (now == 0) {  // A look at the server's end is slow, so it waits until ours is empty.
      const std::optional<TcpSocket> end = server_end_of(socket);
      if (!end) throw Skip{"I cannot see the server's end of the connection"};
      now = end->unread;
    }
    if (now == 0) {
      throw Finding{&causes::unbounded_buffer,
                    fmt::format("It read requests for {} MB of replies.", too_much / 1'000'000)};
    }
    if (now != std::exchange(unread, now) || !patience) patience.emplace(trial.subject);
  }
  greedy.connection().reset();
  return "the server stops reading from a client that reads nothing";
}

}  // namespace bench::check
