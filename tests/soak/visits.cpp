#include <soak/visits.hpp>

#include <netinet/tcp.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <deque>
#include <stdexcept>

#include <fmt/format.h>

#include <fibbench/driver/connection.hpp>
#include <fibbench/load/question.hpp>
#include <fibloop/os/error.hpp>

namespace bench::soak {
namespace {
using namespace std::chrono_literals;
namespace os = fibloop::os;

int pick(Visit& visit, int least, int most) {
  return std::uniform_int_distribution(least, most)(visit.random);
}

/// A connection that remembers which replies are due, and in which order.
class Caller {
 public:
  explicit Caller(Visit& visit) : Caller(visit, Connection(visit.server, patience)) {}
  Caller(Visit& visit, Connection connection) : visit_(visit), connection_(std::move(connection)) {
    ++visit.connections;
    if (speaks_websocket()) prepare(websocket_handshake());
  }

  /// Prepares a mix of requests: most are light, and some are heavy enough to offload, or no
  /// number.
  void write(int count) {
    for (; count > 0; --count) {
      const int dice = pick(visit_, 0, 49);
      if (dice == 0) {
        write_nonsense(1, pick(visit_, 1, 30));
      } else {
        const int n = dice == 1 ? pick(visit_, 20, 21) : pick(visit_, 1, 12);
        prepare({encode_request(visit_.protocol, std::to_string(n)), Question(n).reply});
      }
    }
  }

  void write_nonsense(std::size_t count, std::size_t length) {
    const std::string request = encode_request(visit_.protocol, std::string(length, 'x'));
    for (; count > 0; --count) prepare({request, any_error});
  }

  /// Sends up to `most` bytes of what is prepared. False if the server did not take them in time.
  bool offer(Clock::duration time, std::size_t most = std::string::npos) {
    const std::size_t size = std::min(most, unsent_.size());
    const std::size_t sent = connection_.send(std::string_view(unsent_).substr(0, size), time);
    unsent_.erase(0, sent);
    return sent == size;
  }

  void send(std::size_t most = std::string::npos) {
    if (!offer(patience, most)) throw std::runtime_error("the server stopped reading");
  }

  /// Checks each reply that is due, and meanwhile sends what is left.
  void collect() {
    for (; !due_.empty(); due_.pop_front(), ++visit_.replies) {
      const auto& [request, wanted] = due_.front();
      const std::string reply = next_reply();
      if (wanted == any_error ? reply.starts_with("error: ") : reply == wanted) continue;
      throw std::runtime_error(fmt::format(
          "wrong reply to {:.20?}: expected {:?}, received {:.60?}", request, wanted, reply));
    }
  }

  void ask(int count) {
    write(count);
    send();
    collect();
  }

  /// Says that no more requests will come. The server must answer what is due, and then close too,
  /// with nothing more to say.
  void finish() {
    if (speaks_websocket()) {
      collect();  // A WebSocket client that closes has left, and is owed nothing.
      prepare(websocket_ping());
      prepare(websocket_close());
    }
    send();
    if (!speaks_websocket()) connection_.half_close();
    collect();
    connection_.receive(Clock::now() + patience);
    if (!connection_.unread().empty())
      throw std::runtime_error("a reply came that nobody asked for");
    if (!connection_.ended()) throw std::runtime_error("the server did not close");
  }

  bool has_unsent() const { return !unsent_.empty(); }
  Connection& connection() { return connection_; }

 private:
  static constexpr auto patience = 30s;
  static constexpr auto any_error = "error: ...";

  bool speaks_websocket() const { return visit_.protocol == Protocol::websocket; }

  void prepare(Exchange exchange) {
    unsent_ += exchange.request;
    due_.push_back(std::move(exchange));
  }

  std::string next_reply() {
    const auto deadline = Clock::now() + patience;
    while (Clock::now() < deadline) {
      std::string_view rest = connection_.unread();
      if (std::optional<std::string> reply = take_reply(visit_.protocol, rest)) {
        connection_.consume(connection_.unread().size() - rest.size());
        return std::move(*reply);
      }
      if (connection_.ended()) break;
      if (!unsent_.empty()) offer({});
      connection_.receive(Clock::now() + 1ms);  // Only briefly, as there may be more to send.
    }
    throw std::runtime_error(
        fmt::format("{} with {} due", connection_.ended() ? "closed" : "silent",
                    due_.size() == 1 ? "a reply" : fmt::format("{} replies", due_.size())));
  }

  Visit& visit_;
  Connection connection_;
  std::string unsent_;
  std::deque<Exchange> due_;
};

void take_turns(Visit& visit) {
  Caller caller(visit);
  for (int turns = pick(visit, 1, 3); turns > 0; --turns) caller.ask(pick(visit, 1, 20));
}

void dribble(Visit& visit) {
  Caller caller(visit);
  caller.write(pick(visit, 1, 8));
  while (caller.has_unsent()) caller.send(pick(visit, 1, 3));
  caller.collect();
}

void half_close(Visit& visit) {
  Caller caller(visit);
  caller.write(pick(visit, 0, 40));
  caller.finish();
}

/// It leaves before its first request, in the middle of one, or with replies on their way.
void walk_away(Visit& visit) {
  Caller caller(visit);
  caller.ask(pick(visit, 0, 2));
  caller.write(30);
  caller.send(pick(visit, 0, 80));
  if (pick(visit, 0, 3) > 0) caller.connection().reset();
}

void flood(Visit& visit) {
  Caller caller(visit);
  caller.write(2000);
  caller.write_nonsense(1, 1'000'000);
  caller.write(2000);
  caller.collect();
}

/// The server's kernel sizes its buffers by the segment, so small ones save megabytes of filling.
Connection narrow_connection(const os::Address& server) {
  const int number = ::socket(server.family(), SOCK_STREAM | SOCK_CLOEXEC, 0);
  os::Socket socket(os::Descriptor(os::checked(number, "create a socket")));
  set_option(socket, IPPROTO_TCP, TCP_MAXSEG, 1000);
  set_option(socket, SOL_SOCKET, SO_SNDBUF, 16384);
  os::checked(::connect(number, server.data(), server.size()), "connect to " + server.to_string());
  return Connection(std::move(socket));
}

/// Asks without reading until every buffer between the two programs is full.
Caller clog(Visit& visit) {
  Caller caller(visit, narrow_connection(visit.server));
  caller.ask(1);  // Now it is served, and not held up in the backlog.
  // A short bad line has a long reply, which fills the way back. Long lines then fill the way
  // there.
  for (int count = 0; count < 100; ++count) {
    caller.write(1);
    caller.write_nonsense(100, 1);
  }
  for (int count = 0; caller.offer(100ms); ++count) {
    if (count == 1'000'000) throw std::runtime_error("the server never stops reading");
    caller.write_nonsense(1, 200);
  }
  return caller;
}

void read_late(Visit& visit) { clog(visit).collect(); }

void never_read(Visit& visit) { clog(visit).connection().reset(); }

void throng(Visit& visit) {
  std::deque<Caller> callers;
  for (int count = 0; count < 100; ++count) {
    callers.emplace_back(visit).write(pick(visit, 1, 20));
    callers.back().send();
  }
  // In the order of arrival, since a server that is full accepts one only when another has left.
  for (; !callers.empty(); callers.pop_front()) callers.front().collect();
}

constexpr std::array<Manner, 8> manners{{
    {"a client that awaits its replies", 1000, take_turns},
    {"a client that sends a few bytes at a time", 196, dribble},
    {"a client that half-closes", 600, half_close},
    {"a client that leaves early", 600, walk_away},
    {"a client that floods", 2, flood},
    {"a client that reads late", 1, read_late},
    {"a client that never reads", 1, never_read},
    {"one of more clients than there are descriptors", 1, throng},
}};

}  // namespace

std::vector<Manner> deal_round(std::mt19937& random) {
  std::vector<Manner> round;
  for (const Manner& manner : manners) round.insert(round.end(), manner.per_round, manner);
  std::shuffle(round.begin(), round.end(), random);
  return round;
}

}  // namespace bench::soak
