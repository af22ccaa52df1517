#include <bench/http/load.hpp>

#include <list>

#include <fmt/format.h>

#include <fibbench/driver/usage.hpp>
#include <fibloop/async.hpp>
#include <fibloop/io.hpp>
#include <fibloop/websocket/detail/frames.hpp>

namespace bench {
namespace {

using namespace fibloop;
using namespace std::chrono_literals;
using Kind = Load::Kind;

/// The bytes that a request must bring.
struct Reply {
  static constexpr std::size_t date_size = std::string_view("Sun, 06 Nov 1994 08:49:37 GMT").size();

  std::string bytes;
  std::size_t date_start = 0;
  std::size_t date_end = 0;
};

std::string request_for(std::string_view path, std::string_view headers) {
  return fmt::format("GET {} HTTP/1.1\r\nHost: localhost\r\n{}\r\n", path, headers);
}

std::string request_for(const Load& load) {
  if (load.body.empty()) return request_for(load.path, load.headers);
  return fmt::format("POST {} HTTP/1.1\r\nHost: localhost\r\n{}Content-Length: {}\r\n\r\n{}",
                     load.path, load.headers, load.body.size(), load.body);
}

std::string head_of_frame(std::string_view text) {
  return std::string(websocket::detail::Outgoing(websocket::detail::Opcode::text, text).head());
}

std::string frame_from_server(std::string_view text) { return head_of_frame(text).append(text); }

std::string frame_from_client(std::string_view text) {
  constexpr std::string_view mask = "\x12\x34\x56\x78";
  std::string frame = head_of_frame(text);
  frame[1] = static_cast<char>(frame[1] | 0x80);
  frame += mask;
  for (std::size_t at = 0; at < text.size(); ++at)
    frame += static_cast<char>(text[at] ^ mask[at % 4]);
  return frame;
}

// Setting up, one step at a time

fibloop::Connection connect_to(const Endpoint& server) {
  fibloop::Connection plain = await(connect(server.address));
  if (!server.trust) return plain;
  return await(tls::connect(std::move(plain), "localhost", *server.trust));
}

/// Sends a short request, and reads until `end` has come.
std::string ask(Transport& server, std::string_view request, std::string_view end) {
  if (server.try_write(request) < request.size()) throw std::runtime_error("cannot send");
  std::string reply;
  std::string buffer(std::size_t{16} * 1024, '\0');
  while (reply.find(end) == std::string::npos) {
    await(timeout(readable(server.number()), 10s,
                  "no reply, or a wrong one: " + reply.substr(0, 200)));
    const std::optional<std::size_t> count = server.try_read(buffer);
    if (count == 0U) throw std::runtime_error("the server closed after: " + reply.substr(0, 200));
    reply.append(buffer, 0, count.value_or(0));
  }
  return reply;
}

void require_status(const std::string& response, std::string_view status) {
  if (response.starts_with(fmt::format("HTTP/1.1 {} ", status))) return;
  throw std::runtime_error("wrong status: " + response.substr(0, response.find('\r')));
}

/// Each server has a head of its own, so its first response is the pattern for the others.
Reply fetch_once(const Load& load, const Endpoint& server) {
  const fibloop::Connection connection = connect_to(server);
  std::string bytes = ask(*connection, request_for(load), "\r\n\r\n" + load.text);
  require_status(bytes, "200");
  const std::size_t date = bytes.find("\nDate: ");
  if (date == std::string::npos) return {std::move(bytes)};
  return {std::move(bytes), date + 7, date + 7 + Reply::date_size};
}

fibloop::Connection open_websocket(const Endpoint& server, std::string_view path) {
  constexpr std::string_view upgrade =
      "Connection: Upgrade\r\nUpgrade: websocket\r\nSec-WebSocket-Version: 13\r\n"
      "Sec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\n";
  fibloop::Connection connection = connect_to(server);
  require_status(ask(*connection, request_for(path, upgrade), "\r\n\r\n"), "101");
  return connection;
}

fibloop::Connection open_event_stream(const Endpoint& server, std::string_view path) {
  fibloop::Connection connection = connect_to(server);
  require_status(ask(*connection, request_for(path, ""), ":\n\n"), "200");
  return connection;
}

// Under load

/// Takes the chunks' sizes out of a body, since each server cuts its events up in its own way.
class Unchunker {
 public:
  /// Takes some of the input, and returns the part of that which is body.
  std::string_view take(std::string_view& input) {
    for (; left_ == 0 && !input.empty(); input.remove_prefix(1)) {
      if (input.front() == '\n' && !digits_.empty()) {
        left_ = std::stoul(std::exchange(digits_, {}), nullptr, 16);
      } else if (input.front() != '\r' && input.front() != '\n') {
        digits_ += input.front();
      }
    }
    const std::string_view body = input.substr(0, left_);
    input.remove_prefix(body.size());
    left_ -= body.size();
    return body;
  }

 private:
  std::string digits_;
  std::size_t left_ = 0;
};

/// What the connections of one run share.
struct Traffic {
  std::string batch;  // Of requests.
  Reply reply;
  Reply event{};  // What the subscribers of an event stream get for each request.
  std::uint64_t replies = 0;
  bool stopping = false;
  Deferred<> failure;
};

/// Connections that wait for each other: the first sends a batch, and all get the replies. Except
/// in a broadcast or an event stream, each connection is a group of its own.
class Group {
 public:
  Group(Traffic& traffic, int depth) : traffic_(traffic), depth_(depth) {}

  void add(fibloop::Connection connection) { members_.emplace_back(*this, std::move(connection)); }
  void add_subscriber(fibloop::Connection connection) {
    members_.emplace_back(*this, std::move(connection)).chunks.emplace();
  }

  /// Resolves once the traffic is stopping, and the last batch has had all its replies.
  Promise<> run() {
    send_batch();
    return finished_.promise();
  }

 private:
  class Member final : public BasicStream {
   public:
    Member(Group& group, fibloop::Connection connection)
        : BasicStream(std::move(connection)), group_(group) {
      resume();
    }

    std::optional<Unchunker> chunks;  // Set for a subscriber.

   private:
    void handle_data(std::string_view bytes) override {
      if (!chunks) return check(bytes, group_.traffic_.reply);
      while (!bytes.empty()) check(chunks->take(bytes), group_.traffic_.event);
    }

    void check(std::string_view bytes, const Reply& reply) {
      while (!bytes.empty()) {
        const bool in_date = at_ >= reply.date_start && at_ < reply.date_end;
        std::size_t end = in_date ? reply.date_end : reply.bytes.size();
        if (at_ < reply.date_start) end = reply.date_start;
        const std::string_view part = bytes.substr(0, end - at_);
        if (!in_date && part != std::string_view(reply.bytes).substr(at_, part.size())) {
          throw std::runtime_error(fmt::format("wrong bytes in a reply: {:?}", part.substr(0, 80)));
        }
        bytes.remove_prefix(part.size());
        at_ += part.size();
        if (at_ < reply.bytes.size()) continue;
        at_ = 0;
        group_.count_reply();
      }
    }
    void handle_end() override { throw std::runtime_error("the server closed a connection"); }
    void handle_error(std::exception_ptr error) override { group_.traffic_.failure.reject(error); }

    Group& group_;
    std::size_t at_ = 0;  // In the reply that is coming in.
  };

  void send_batch() {
    missing_ = depth_ * members_.size();
    members_.front().write(traffic_.batch);
  }

  void count_reply() {
    if (missing_ == 0) throw std::runtime_error("a reply too many");
    ++traffic_.replies;
    if (--missing_ == 0) traffic_.stopping ? finished_.resolve() : send_batch();
  }

  Traffic& traffic_;
  std::size_t depth_;
  std::list<Member> members_;
  std::size_t missing_ = 0;
  Deferred<> finished_;
};

/// Counts the replies for a while, and then waits for the clients to end.
Run measure(Traffic& traffic, std::vector<Promise<>> clients, const Endpoint& server,
            Seconds length) {
  const Promise<> ended = all(std::move(clients)).then([](const auto&...) {});
  Run run{};
  const auto count = [&] {
    await(sleep(length / 10));
    traffic.replies = 0;
    const auto cpu_before = cpu_time(server.process);
    const TimePoint start = Loop::current().now();
    await(sleep(length));
    const Seconds elapsed = Loop::current().now() - start;
    const Seconds cpu = cpu_time(server.process) - cpu_before;
    const auto replies = static_cast<double>(std::exchange(traffic.replies, 0));
    traffic.stopping = true;
    await(timeout(ended, 10s, "some replies never came"));
    if (replies == 0) throw std::runtime_error("no reply came in so short a run");
    run = {replies / elapsed.count(), cpu.count() / replies};
  };
  await(race(std::vector{spawn(count), traffic.failure.promise()}));
  return run;
}

Run shake_hands(const Load& load, const Endpoint& server, Seconds length) {
  Traffic traffic;
  const auto keep_connecting = [&] {
    for (; !traffic.stopping; ++traffic.replies) fetch_once(load, server);
  };
  std::vector<Promise<>> clients(load.connections);
  for (Promise<>& client : clients) client = spawn(keep_connecting);
  return measure(traffic, std::move(clients), server, length);
}

Run publish_events(const Load& load, const Endpoint& server, Seconds length) {
  Traffic traffic{.reply = fetch_once(load, server), .event = {"data: " + load.body + "\n\n"}};
  for (int added = 0; added < load.depth; ++added) traffic.batch += request_for(load);
  Group group(traffic, load.depth);
  group.add(connect_to(server));
  for (int added = 1; added < load.connections; ++added) {
    group.add_subscriber(open_event_stream(server, load.path));
  }
  return measure(traffic, {group.run()}, server, length);
}

}  // namespace

Run apply(const Load& load, const Endpoint& server, Seconds length) {
  if (load.kind == Kind::handshakes) return shake_hands(load, server, length);
  if (load.kind == Kind::events) return publish_events(load, server, length);

  const bool is_http = load.kind == Kind::requests;
  Traffic traffic{.reply =
                      is_http ? fetch_once(load, server) : Reply{frame_from_server(load.text)}};
  for (int added = 0; added < load.depth; ++added) {
    traffic.batch += is_http ? request_for(load) : frame_from_client(load.text);
  }

  std::list<Group> groups;
  for (int added = 0; added < load.connections; ++added) {
    if (groups.empty() || load.kind != Kind::broadcast) groups.emplace_back(traffic, load.depth);
    groups.back().add(is_http ? connect_to(server) : open_websocket(server, load.path));
  }
  std::vector<Promise<>> clients;
  clients.reserve(groups.size());
  for (Group& group : groups) clients.push_back(group.run());
  return measure(traffic, std::move(clients), server, length);
}

double bytes_per_idle_websocket(const Endpoint& capstone, int count) {
  std::vector<fibloop::Connection> clients;
  const auto add_client = [&] {
    clients.push_back(open_websocket(capstone, "/ws"));
    ask(*clients.back(), frame_from_client("10"), frame_from_server("55"));
  };
  add_client();  // The first one pays for code and tables that all share.
  const std::size_t before = memory_used(capstone.process);
  for (int added = 0; added < count; ++added) add_client();
  return static_cast<double>(memory_used(capstone.process) - before) / count;
}

}  // namespace bench
