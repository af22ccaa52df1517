// Exercise 5's EpollPoller, tried with pairs of sockets and no scheduler.

#include <fmt/ranges.h>

#include "main.cpp"
#include "tutor/kernel.hpp"

namespace probes {
namespace {

using namespace tutor;
using Sockets = std::vector<int>;

/// A socket that has room to write, and has something to read once it is `fed`.
struct Pair {
  std::pair<Socket, Socket> ends = Socket::pair();
  int number() const { return ends.first.number(); }
  void feed() { std::ignore = ends.second.try_write("x"); }
};

constexpr const char* add_or_modify =
    "A socket stays in epoll's list after its report, until it is closed. So its first wait needs "
    "EPOLL_CTL_ADD, and each later one EPOLL_CTL_MOD. Try one, and the other if that fails.";
constexpr const char* stale_list =
    "Closing a socket takes it out of epoll's list, and a new client may get the same number. A "
    "list "
    "of your own goes stale. Try EPOLL_CTL_MOD, and EPOLL_CTL_ADD if that fails.";

std::string silence() {
  if (last_control_error == 0) return "poll() did not report it.";
  return fmt::format("poll() did not report it. epoll_ctl had failed: {}.",
                     std::generic_category().message(last_control_error));
}

void first_wait() {
  probe("watch", "I watched a new socket for reading, which had something to read.");
  if_thrown(add_or_modify);
  const Diagnosis no_epoll{"poll() does not ask epoll", "It did not call epoll_wait.",
                           "Leave poll() with its epoll_wait, and have watch tell epoll about the "
                           "socket with epoll_ctl."};
  if_stuck(no_epoll);
  last_poll_count = -1;
  EpollPoller poller;
  Pair pair;
  pair.feed();
  poller.watch(pair.number(), Direction::read);
  const Sockets ready = poller.poll();
  expect(last_poll_count >= 0, no_epoll);
  expect(!ready.empty(), {"epoll is not told about the socket", silence(),
                          last_control_error == ENOENT
                              ? add_or_modify
                              : "Call epoll_ctl on epoll_.number(), with an event whose `events` "
                                "has EPOLLIN for a reader."});
  expect(ready == Sockets{pair.number()},
         {"epoll reports the wrong number",
          fmt::format("It is socket {}, and poll() returned {}.", pair.number(), ready),
          "epoll hands back the event's `data` as it was given. Set data.fd to the socket."});

  step("I watched another socket for reading. It had nothing to read, but room to write.");
  EpollPoller second;
  Pair empty;
  second.watch(empty.number(), Direction::read);
  expect(second.poll().empty(),
         {"a reader is woken by room to write", "poll() reported it.",
          "Ask for EPOLLIN or for EPOLLOUT, by `direction`, and not for both."});
  step("I watched a new socket for writing. It had room to write, and nothing to read.");
  Pair writer;
  second.watch(writer.number(), Direction::write);
  expect(second.poll() == Sockets{writer.number()},
         {"a writer's direction is ignored", silence(),
          "For Direction::write, ask for EPOLLOUT. Mind that ?: binds less tightly than |."});
  expect(second.poll().empty(),
         {"a socket is reported more than once", "A second poll() reported it again.",
          "One watch is for one report. Add EPOLLONESHOT, in both directions."});
  step("I watched a socket for reading once, and polled twice. More bytes arrived in between.");
  pair.feed();
  expect(poller.poll().empty(),
         {"a socket is reported more than once", "Both polls reported it.",
          "One watch is for one report. Add EPOLLONESHOT, in both directions."});
  pass("a watch gives one report, in its own direction");
}

void later_waits() {
  probe("watch-again", "I had a report on a socket, and watched it a second time.");
  if_thrown(add_or_modify);
  EpollPoller poller;
  std::optional<Pair> pair(std::in_place);
  pair->feed();
  for (const Direction direction : {Direction::read, Direction::read, Direction::write}) {
    poller.watch(pair->number(), direction);
    expect(poller.poll() == Sockets{pair->number()},
           {"a socket's second wait does not reach epoll", silence(), add_or_modify});
  }

  step("I closed a socket that had been watched, and watched a new one with the same number.");
  if_thrown(stale_list);
  pair.emplace();
  poller.watch(pair->number(), Direction::write);
  expect(poller.poll() == Sockets{pair->number()},
         {"a new socket is taken for an old one", silence(), stale_list});
  pass("a socket can wait again, and its number can be used again");
}

}  // namespace
}  // namespace probes

void run_probes() {
  tutor::fakes.poll = [](int) { return 0; };  // So that a missing report is no hang.
  probes::first_wait();
  probes::later_waits();
}
