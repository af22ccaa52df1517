// A name server on loopback that answers only when told to.
#pragma once

#include <array>

#include <fibloop/dns/dns.hpp>
#include <support/net.hpp>

namespace support {

class MockNameServer {
 public:
  MockNameServer() {
    const auto any_port = fibloop::os::Address::parse("0");
    fibloop::os::checked(::bind(socket_.number(), any_port.data(), any_port.size()), "bind");
  }

  fibloop::dns::Options options() const { return {.servers = {socket_.local_address()}}; }

  /// Answers the queries that are waiting with 127.0.0.N for each N, and no IPv6 address.
  void answer(const std::vector<char>& hosts) {
    using namespace std::string_view_literals;
    std::array<char, 512> query{};
    sockaddr client{};
    socklen_t size = sizeof client;
    while (::recvfrom(socket_.number(), query.data(), query.size(), MSG_DONTWAIT, &client, &size) >
           0) {
      const std::size_t question_end = 12 + std::string_view(&query[12]).size() + 5;
      std::string reply(query.data(), question_end);
      reply.replace(2, 10, "\x81\x80\0\1\0\0\0\0\0\0"sv);
      const bool asks_for_ipv4 = reply[question_end - 3] == 1;
      names_asked.emplace_back(&query[12]);
      if (!asks_for_ipv4 && drops_ipv6_questions) continue;
      for (const char host : asks_for_ipv4 ? hosts : std::vector<char>()) {
        reply += "\xc0\x0c\0\1\0\1\0\0\0\x3c\0\4\x7f\0\0"sv;
        reply += host;
        ++reply[7];
      }
      ::sendto(socket_.number(), reply.data(), reply.size(), 0, &client, size);
    }
  }

  /// Answers every query from now on.
  void keep_answering(const std::vector<char>& hosts) {
    watcher_ = {};
    watcher_ = fibloop::Loop::current().watch(socket_.number(), fibloop::os::Direction::read,
                                              [this, hosts] { answer(hosts); });
  }

  bool drops_ipv6_questions = false;
  std::vector<std::string> names_asked;  ///< As DNS writes them, with a size before each label.

 private:
  fibloop::os::Socket socket_{
      fibloop::os::Descriptor(::socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0))};
  fibloop::Handle watcher_;
};

/// An address on loopback that ignores clients, as a host that is down does: its backlog is full.
class SilentAddress {
 public:
  explicit SilentAddress(const std::string& address)
      : listener_(fibloop::os::Socket::listen(fibloop::os::Address::parse(address), 0)),
        filler_(result_of(fibloop::connect(listener_.local_address()))) {}

 private:
  fibloop::os::Socket listener_;
  fibloop::Connection filler_;
};

}  // namespace support
