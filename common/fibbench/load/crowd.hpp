// The load generator: many clients of one server, on one thread and an epoll loop of its own.
#pragma once

#include <cstdint>
#include <deque>
#include <list>
#include <string>
#include <vector>

#include <fibbench/driver/connection.hpp>
#include <fibbench/load/histogram.hpp>
#include <fibbench/load/question.hpp>

namespace bench {

/// What a group of like clients asks for.
struct Demand {
  int connections = 1;
  int n = 1;
  int depth = 1;    ///< Requests that each keeps in flight. With 0 they are idle.
  double rate = 0;  ///< If set, the group sends this many a second instead, answered or not.
};

/// What a group got.
struct Tally {
  std::uint64_t replies = 0;
  std::uint64_t unanswered = 0;
  int starved = 0;    ///< Clients that asked, and got no reply at all or were abandoned.
  int abandoned = 0;  ///< Clients that the server had served, and then left waiting.
  Seconds elapsed{};  ///< The time asked for, or until the last reply if that came later.
  /// From when a request was due. An unanswered one counts with the time that it had waited.
  Histogram latency;

  double throughput() const { return double(replies) / elapsed.count(); }
};

/// Every reply is verified. A wrong one, or a connection that the server refuses or closes, throws.
/// Connections end with a reset, so that none holds its port in TIME_WAIT.
class Crowd {
 public:
  /// A server that has answered nobody yet may only be slow to start, so it gets `first_patience`
  /// if that is longer than what `join` is given.
  explicit Crowd(const fibloop::os::Address& server, Seconds first_patience = {});

  /// Connects a group. Each client greets the server with one light request, to learn whether it
  /// is served. Gives up on the rest once no reply has come for `patience`.
  Tally join(const Demand& demand, Seconds patience);

  /// Like `join`, but each client leaves when it has its reply. All are due at once.
  Tally visit(int clients, Seconds patience);

  /// Lets all groups send for `duration`, then waits up to `patience` for what the server still
  /// owes the clients that it has greeted. The tallies are in the order of joining.
  std::vector<Tally> run(Seconds duration, Seconds patience);

  /// How many connections the descriptor limit leaves room for, here and in a server that we start.
  static int capacity();

 private:
  struct Group;

  struct Client {
    fibloop::os::Socket socket;
    Group* group;
    std::deque<Clock::time_point> due;  // One for each request in flight, except the greeting.
    std::string unsent;
    std::size_t matched = 0;  // How much of the next reply has come.
    bool greeted = false;
    bool answered = false;
    bool awaits_room = false;
  };

  struct Group {
    Demand demand;
    Question question;
    bool leaves = false;
    std::deque<Client> clients;
    std::uint64_t planned = 0;  // Requests sent so far at the fixed rate.
    Tally tally;
  };

  Tally admit(const Demand& demand, bool leaves, Seconds patience);
  void connect(Group& group);
  Clock::time_point send_planned(Group& group);
  void ask(Client& client, std::size_t count, Clock::time_point due);
  void flush(Client& client);
  void receive(Client& client);
  void count_reply(Client& client, Clock::time_point now);
  void poll(Clock::time_point deadline);
  void watch(int operation, int descriptor, std::uint32_t events, Client* client);
  void look_for_missing_newlines(const Group& group) const;
  Tally close_tally(Group& group) const;

  fibloop::os::Address server_;
  Seconds first_patience_;
  fibloop::os::Descriptor epoll_;
  fibloop::os::Descriptor timer_;
  Question greeting_{1};
  std::list<Group> groups_;
  Clock::time_point start_;
  Clock::time_point sending_ends_;
  Clock::time_point timer_deadline_;
  std::size_t in_flight_ = 0;
  std::size_t owed_ = 0;  // The requests in flight whose greeting has been answered.
};

}  // namespace bench
