#include <bench/http/load.hpp>

#include <list>

#include <fmt/format.h>

#include <fibbench/driver/usage.hpp>
#include <fibloop/io.hpp>
#include <fibloop/tls/tls.hpp>

namespace bench {
namespace {

using namespace fibloop;
using namespace std::chrono_literals;

/// A request, and the bytes that it must bring.
struct Exchange {
  std::string request;
  std::string reply;
  std::size_t date_start = 0;  // The date in the reply may change.
  std::size_t date_end = 0;
};

std::string request_for(std::string_view path, std::string_view headers) {
  return fmt::format("GET {} HTTP/1.1\r\nHost: localhost\r\n{}\r\n", path, headers);
}

/// Sends a short request, and reads a response with that status until `end` has come.
std::string ask(Transport& server, std::string_view request, int status, std::string_view end) {
  verify(server.try_write(request) == request.size());
  std::string reply;
  std::string buffer(std::size_t{16} * 1024, '\0');
  while (!reply.ends_with(end)) {
    await(timeout(readable(server.number()), 10s,
                  "no reply, or a wrong one: " + reply.substr(0, 200)));
    const std::optional<std::size_t> count = server.try_read(buffer);
    if (count == 0U) throw std::runtime_error("the server closed after: " + reply.substr(0, 200));
    reply.append(buffer, 0, count.value_or(0));
  }
  verify(reply.starts_with(fmt::format("HTTP/1.1 {} ", status)));
  return reply;
}

fibloop::Connection open(const Load& load, const WebServer& server) {
  if (load.secure) {
    fibloop::Connection plain = await(connect(server.tls_address.value()));
    return await(tls::connect(std::move(plain), "localhost", tls::Trust(certificate_file)));
  }
  fibloop::Connection connection = await(connect(server.address));
  if (load.websocket) {
    constexpr std::string_view upgrade =
        "Connection: Upgrade\r\nUpgrade: websocket\r\nSec-WebSocket-Version: 13\r\n"
        "Sec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\n";
    ask(*connection, request_for(load.path, upgrade), 101, "\r\n\r\n");
  }
  return connection;
}

/// Each server has a head of its own, so its first response is the pattern for the others.
Exchange http_exchange(const Load& load, const WebServer& server) {
  Exchange exchange{request_for(load.path, load.headers)};
  exchange.reply = ask(*open(load, server), exchange.request, 200, "\r\n\r\n" + load.text);
  constexpr std::string_view label = "\nDate: ";
  if (const std::size_t line = exchange.reply.find(label); line != std::string::npos) {
    exchange.date_start = line + label.size();
    exchange.date_end = exchange.reply.find('\r', line);
  }
  return exchange;
}

/// A text frame each way. The text must be under 126 bytes, so that its length fits the head.
Exchange websocket_exchange(const std::string& text) {
  constexpr std::string_view mask = "\x12\x34\x56\x78";
  std::string masked = fmt::format("\x81{}{}", char(0x80 | text.size()), mask);
  for (std::size_t at = 0; at < text.size(); ++at) masked += char(text[at] ^ mask[at % 4]);
  return {masked, fmt::format("\x81{}{}", char(text.size()), text)};
}

/// What the connections of one run share.
struct Traffic {
  Exchange exchange;
  int depth;
  std::string batch{};
  std::uint64_t replies = 0;
  bool stopping = false;
};

/// Sends batch after batch, each when the one before has had all its replies.
class Visitor final : public BasicStream {
 public:
  Visitor(fibloop::Connection connection, Traffic& traffic)
      : BasicStream(std::move(connection)), traffic_(traffic) {}

  /// Resolves once the traffic is stopping, and nothing is owed.
  Promise<> run() {
    resume();
    send_batch();
    return finished_.promise();
  }

 private:
  void send_batch() {
    missing_ = traffic_.depth;
    write(traffic_.batch);
  }

  void handle_data(std::string_view bytes) override {
    const auto& [request, reply, date_start, date_end] = traffic_.exchange;
    while (!bytes.empty()) {
      const bool in_date = at_ >= date_start && at_ < date_end;
      std::size_t end = in_date ? date_end : reply.size();
      if (at_ < date_start) end = date_start;
      const std::string_view part = bytes.substr(0, end - at_);
      verify(missing_ > 0 && (in_date || part == std::string_view(reply).substr(at_, part.size())));
      bytes.remove_prefix(part.size());
      at_ += part.size();
      if (at_ == reply.size()) count_reply();
    }
  }

  void count_reply() {
    at_ = 0;
    ++traffic_.replies;
    if (--missing_ == 0) traffic_.stopping ? finished_.resolve() : send_batch();
  }

  void handle_end() override { throw std::runtime_error("the server closed a connection"); }
  void handle_error(std::exception_ptr error) override { finished_.reject(error); }

  Traffic& traffic_;
  int missing_ = 0;
  std::size_t at_ = 0;  // In the reply that is coming in.
  Deferred<> finished_;
};

double apply_load(const Load& load, const WebServer& server, Seconds length) {
  Traffic traffic{load.websocket ? websocket_exchange(load.text) : http_exchange(load, server),
                  load.depth};
  for (int added = 0; added < load.depth; ++added) traffic.batch += traffic.exchange.request;
  std::list<Visitor> visitors;
  while (std::ssize(visitors) < load.connections)
    visitors.emplace_back(open(load, server), traffic);
  std::vector<Promise<>> runs;
  for (Visitor& visitor : visitors) runs.push_back(visitor.run());
  const auto finished = all(std::move(runs));

  const auto clock = [&]() -> Seconds {
    return load.by_cpu ? cpu_time(server.process->id()) : Loop::current().now().time_since_epoch();
  };
  await(sleep(length / 10));
  traffic.replies = 0;
  const Seconds start = clock();
  await(sleep(length));
  const double rate = double(traffic.replies) / (clock() - start).count();
  traffic.stopping = true;
  await(timeout(finished, 10s, "some replies never came"));
  return rate;
}

}  // namespace

Measure under(const Load& load, const WebServer& server) {
  return on_a_loop(std::bind_front(apply_load, load, server));
}

}  // namespace bench
