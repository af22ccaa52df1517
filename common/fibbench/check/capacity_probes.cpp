// The probes that bring many clients at once.

#include <sys/resource.h>

#include <deque>

#include <fmt/format.h>

#include <fibbench/check/client.hpp>
#include <fibbench/check/probes.hpp>
#include <fibbench/driver/usage.hpp>
#include <fibloop/os/scope_exit.hpp>

namespace bench::check {

std::string backlog(Trial& trial) {
  if (!trial.subject.is_ours()) throw Skip{"I would have to pause the server; try -- COMMAND"};
  constexpr std::size_t crowd = 100;  // Older kernels allow no more than 128.
  trial.doing = fmt::format("I paused the server, and {} clients connected meanwhile.", crowd);
  std::deque<Connection> clients;
  trial.subject.interrupt([&] {
    try {
      while (clients.size() < crowd) clients.emplace_back(trial.subject.address(), 900ms);
    } catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch): the count tells.
    }
  });
  if (clients.size() < crowd) {
    throw Finding{&causes::short_backlog, fmt::format("Only {} got through.", clients.size())};
  }
  clients.clear();
  Client(trial.subject).ask(10);
  return "a burst of clients can wait to be accepted";
}

std::string no_descriptors(Trial& trial) {
  trial.need_two_clients();
  if (!trial.subject.is_ours()) throw Skip{"I would have to limit the server; try -- COMMAND"};
  trial.doing = "I lowered the server's limit on open files, and connected more clients than fit.";
  Client first(trial.subject);
  first.ask(10);
  const pid_t server = *trial.subject.id();
  rlimit usual{};
  if (::prlimit(server, RLIMIT_NOFILE, nullptr, &usual) < 0)
    throw Skip{"I may not change its limits"};
  const rlimit low{open_descriptors(server) + 5, usual.rlim_max};
  ::prlimit(server, RLIMIT_NOFILE, &low, nullptr);
  const fibloop::os::ScopeExit restore([&] { ::prlimit(server, RLIMIT_NOFILE, &usual, nullptr); });

  std::deque<Client> crowd;
  while (crowd.size() < low.rlim_cur) crowd.emplace_back(trial.subject);
  first.ask(11);
  if (trial.subject.spins() && trial.subject.spins()) {
    throw Finding{&causes::spins_at_limit, "The server never slept."};
  }
  trial.doing += " Then they left, and a new one asked.";
  crowd.clear();
  trial.subject.wait_until_it_rests();
  Client(trial.subject).ask(12);
  return "out of descriptors, the server sleeps, and recovers";
}

std::string many_connections(Trial& trial) {
  trial.need_two_clients();
  constexpr std::size_t wanted = 1100;  // Past select's 1024.
  constexpr std::size_t at_once = 25;   // Few enough for a short listen backlog.
  if (fibloop::os::raise_descriptor_limit() < wanted + 100) {
    throw Skip{fmt::format("it needs {} open files; see ulimit -Hn", wanted + 100)};
  }
  trial.doing = fmt::format("I set out to open {} connections, with a request on each.", wanted);
  std::deque<Client> clients;
  for (std::size_t served = 0; served < wanted; ++served) {
    std::string reply;
    try {
      if (served == clients.size()) {
        for (std::size_t count = 0; count < at_once; ++count) {
          clients.emplace_back(trial.subject).send("10\n");
        }
      }
      reply = clients[served].line();
    } catch (...) {
      if (served < 900) throw;
      if (const auto death = trial.subject.ending(300ms)) {
        throw Finding{&causes::dies_at_limit,
                      fmt::format("{} clients were served. {}", served, death->happened)};
      }
      clients.front().ask(12);  // Those who got in must still be served.
      throw Finding{&causes::connection_limit,
                    fmt::format("{} clients were served, and the next was not.", served)};
    }
    compare_reply(reply, reply_for(10));
  }
  // They leave a few at a time, or the next probe would meet a server that is busy tidying up.
  for (; clients.size() > 1; clients.pop_back()) {
    if (clients.size() % at_once == 0) clients.front().ask(12);
    clients.back().connection().reset();  // A close would tie up its port for a minute.
  }
  return fmt::format("{} connections are open at once, and each is served", wanted);
}

}  // namespace bench::check
