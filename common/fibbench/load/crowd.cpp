#include <fibbench/load/crowd.hpp>

#include <sys/epoll.h>
#include <sys/timerfd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <stdexcept>

#include <fmt/format.h>

#include <fibloop/os/error.hpp>

namespace bench {
namespace os = fibloop::os;

namespace {

// Far more connections than this would overflow a backlog, and each would then stall for a second.
constexpr int most_awaiting_greeting = 1000;
constexpr std::size_t most_in_flight = 20'000'000;

Clock::time_point after(Clock::time_point start, Seconds time) {
  return start + std::chrono::duration_cast<Clock::duration>(time);
}

}  // namespace

Crowd::Crowd(const os::Address& server, Seconds first_patience)
    : server_(server),
      first_patience_(first_patience),
      epoll_(os::checked(::epoll_create1(EPOLL_CLOEXEC), "create an epoll instance")),
      timer_(os::checked(::timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC), "create a timer")) {
  watch(EPOLL_CTL_ADD, timer_.number(), EPOLLIN, nullptr);
}

int Crowd::capacity() {
  const int spare = 64;
  return std::max(1, int(std::min<std::size_t>(os::raise_descriptor_limit(), 1 << 20)) - spare);
}

Tally Crowd::join(const Demand& demand, Seconds patience) { return admit(demand, false, patience); }

Tally Crowd::visit(int clients, Seconds patience) {
  return admit({.connections = clients, .depth = 0}, true, patience);
}

Tally Crowd::admit(const Demand& demand, bool leaves, Seconds patience) {
  Group& group = groups_.emplace_back(Group{demand, Question(demand.n), leaves});
  const int window = std::min(most_awaiting_greeting, capacity());
  start_ = Clock::now();
  auto deadline = after(start_, std::max(patience, first_patience_));
  int greeted = 0;
  while (greeted < demand.connections && Clock::now() < deadline) {
    const bool may_connect =
        std::ssize(group.clients) < std::min(demand.connections, greeted + window);
    if (may_connect) connect(group);
    poll(may_connect ? start_ : deadline);
    if (group.tally.replies > 0) first_patience_ = {};
    if (may_connect || int(group.tally.replies) > greeted) {
      deadline = after(Clock::now(), std::max(patience, first_patience_));
    }
    greeted = int(group.tally.replies);
  }
  return close_tally(group);
}

void Crowd::connect(Group& group) {
  Client& client = group.clients.emplace_back(Client{os::Socket::start_connect(server_), &group});
  set_option(client.socket, SOL_SOCKET, SO_LINGER, reset_on_close);
  watch(EPOLL_CTL_ADD, client.socket.number(), EPOLLIN, &client);
  client.unsent = greeting_.request;
  flush(client);
}

std::vector<Tally> Crowd::run(Seconds duration, Seconds patience) {
  start_ = Clock::now();
  sending_ends_ = after(start_, duration);
  for (Group& group : groups_) {
    group.tally = {.elapsed = duration};
    group.planned = 0;
    if (group.demand.rate > 0 || group.demand.depth == 0) continue;
    for (Client& client : group.clients) {
      ask(client, group.demand.depth - client.due.size(), Clock::now());
    }
  }
  for (bool sending = true; sending;) {
    sending = Clock::now() < sending_ends_;  // One more turn sends what fell due at the very end.
    auto next = sending_ends_;
    for (Group& group : groups_) next = std::min(next, send_planned(group));
    poll(next);
  }
  const auto deadline = after(Clock::now(), patience);
  while (owed_ > 0 && Clock::now() < deadline) poll(deadline);

  std::vector<Tally> tallies;
  tallies.reserve(groups_.size());
  for (Group& group : groups_) {
    if (group.tally.replies == 0) look_for_missing_newlines(group);
    tallies.push_back(close_tally(group));
  }
  return tallies;
}

// If a server leaves out its newlines, no reply is ever complete, which would look like starvation.
void Crowd::look_for_missing_newlines(const Group& group) const {
  for (const Client& client : group.clients) {
    const Question& question = client.greeted ? group.question : greeting_;
    if (client.matched + 1 == question.reply.size()) {
      question.reject(question.reply.substr(0, client.matched));
    }
  }
}

// Sends what is due at the group's fixed rate, and returns when more will be.
Clock::time_point Crowd::send_planned(Group& group) {
  if (group.demand.rate <= 0) return sending_ends_;
  const auto now = Clock::now();
  for (std::size_t turn = 0;; ++turn, ++group.planned) {
    const auto due = after(start_, Seconds(double(group.planned) / group.demand.rate));
    // A sender that has fallen behind must still stop to read.
    if (due > now || due >= sending_ends_ || (turn == 1000 && now < sending_ends_)) return due;
    if (now > after(sending_ends_, Seconds(1))) {
      throw std::runtime_error("this client cannot send that fast; lower the rate");
    }
    ask(group.clients[group.planned % group.clients.size()], 1, due);
  }
}

void Crowd::ask(Client& client, std::size_t count, Clock::time_point due) {
  in_flight_ += count;
  if (in_flight_ > most_in_flight) {
    throw std::runtime_error(fmt::format("more than {} requests await a reply; ask for less load",
                                         show(most_in_flight, Unit::count)));
  }
  if (client.greeted) owed_ += count;
  for (std::size_t index = 0; index < count; ++index) {
    client.due.push_back(due);
    for (const char byte : client.group->question.request) client.unsent.push_back(byte);
  }
  if (count > 0 && !client.awaits_room) flush(client);
}

void Crowd::flush(Client& client) {
  client.unsent.erase(0, client.socket.try_write(client.unsent));
  const bool awaits_room = !client.unsent.empty();
  if (std::exchange(client.awaits_room, awaits_room) != awaits_room) {
    watch(EPOLL_CTL_MOD, client.socket.number(), awaits_room ? EPOLLIN | EPOLLOUT : EPOLLIN,
          &client);
  }
}

void Crowd::receive(Client& client) {
  const std::optional<std::string> bytes = client.socket.try_read();
  if (!bytes) return;
  if (bytes->empty()) throw std::runtime_error("the server closed a connection");
  const auto now = Clock::now();
  Group& group = *client.group;
  for (std::size_t index = 0; index < bytes->size(); ++index) {
    if (client.greeted && client.due.empty()) {
      throw std::runtime_error("the server sent a reply that nobody asked for");
    }
    const Question& question = client.greeted ? group.question : greeting_;
    if ((*bytes)[index] != question.reply[client.matched]) {
      question.reject(question.reply.substr(0, client.matched) + bytes->substr(index));
    }
    if (++client.matched == question.reply.size()) count_reply(client, now);
  }
  if (client.greeted && group.leaves) {
    client.socket = os::Socket(os::Descriptor());
  } else if (now < sending_ends_ && group.demand.rate <= 0) {
    ask(client, group.demand.depth - client.due.size(), now);
  }
}

void Crowd::count_reply(Client& client, Clock::time_point now) {
  Tally& tally = client.group->tally;
  ++tally.replies;
  tally.elapsed = std::max<Seconds>(tally.elapsed, now - start_);
  client.matched = 0;
  client.answered = true;
  if (std::exchange(client.greeted, true)) {
    tally.latency.add(now - client.due.front());
    client.due.pop_front();
    --in_flight_;
    --owed_;
  } else {
    tally.latency.add(now - start_);
    owed_ += client.due.size();
  }
}

void Crowd::poll(Clock::time_point deadline) {
  // epoll's own timeout counts whole milliseconds, which is too coarse to keep a fixed rate.
  const bool sleeps = deadline > Clock::now();
  if (sleeps && std::exchange(timer_deadline_, deadline) != deadline) {
    const std::int64_t at = std::chrono::nanoseconds(deadline.time_since_epoch()).count();
    const itimerspec once{.it_value = {at / 1'000'000'000, at % 1'000'000'000}};
    os::checked(::timerfd_settime(timer_.number(), TFD_TIMER_ABSTIME, &once, nullptr), "set timer");
  }
  std::array<epoll_event, 1024> events;
  const int count = ::epoll_wait(epoll_.number(), events.data(), events.size(), sleeps ? -1 : 0);
  if (count < 0 && errno != EINTR) os::throw_errno("epoll_wait");
  for (int index = 0; index < count; ++index) {
    auto* const client = static_cast<Client*>(events[index].data.ptr);
    if (client == nullptr) continue;  // The timer.
    if ((events[index].events & EPOLLOUT) != 0) flush(*client);
    receive(*client);
  }
}

void Crowd::watch(int operation, int descriptor, std::uint32_t events, Client* client) {
  epoll_event event{.events = events, .data = {.ptr = client}};
  os::checked(::epoll_ctl(epoll_.number(), operation, descriptor, &event), "watch a descriptor");
}

Tally Crowd::close_tally(Group& group) const {
  const auto now = Clock::now();
  Tally tally = std::exchange(group.tally, {});
  tally.starved = group.demand.connections;
  for (Client& client : group.clients) {
    const bool never_asked = client.greeted && client.due.empty();
    const bool abandoned = client.greeted && !client.due.empty();
    const bool answered = std::exchange(client.answered, false);
    if (abandoned) ++tally.abandoned;
    if (never_asked || (answered && !abandoned)) --tally.starved;
    tally.unanswered += client.due.size();
    for (const auto due : client.due) tally.latency.add(now - due);
  }
  return tally;
}

}  // namespace bench
