#include <fibloop/dns/dns.hpp>

#include <ares.h>

#include <algorithm>
#include <map>

#include <fmt/format.h>

#include <fibloop/async/combinators.hpp>
#include <fibloop/async/coroutine.hpp>
#include <fibloop/async/event.hpp>
#include <fibloop/async/spawn.hpp>
#include <fibloop/io/connect.hpp>

namespace fibloop::dns {
namespace {

using Addresses = std::vector<os::Address>;

/// One look-up on a c-ares channel of its own, because c-ares can cancel only a whole channel.
/// That also gives each look-up a new source port, which makes its answer harder to forge.
class Lookup {
 public:
  Lookup(std::string operation, const Addresses& servers) : operation_(std::move(operation)) {
    ares_options options{.timeout = 1000, .tries = 4};  // Each try waits twice as long as the last.
    options.sock_state_cb = [](void* self, ares_socket_t socket, int read, int write) {
      static_cast<Lookup*>(self)->watch(socket, read != 0, write != 0);
    };
    options.sock_state_cb_data = this;
    const int given = ARES_OPT_TIMEOUTMS | ARES_OPT_TRIES | ARES_OPT_SOCK_STATE_CB |
                      (servers.empty() ? 0 : ARES_OPT_DOMAINS);
    ares_channel channel = nullptr;
    check(::ares_init_options(&channel, &options, given));
    channel_.reset(channel);

    std::string list;
    for (const os::Address& server : servers) list += server.to_string() + ',';
    if (list.empty()) return;
    list.pop_back();
    check(::ares_set_servers_ports_csv(channel, list.c_str()));
  }

  Promise<Addresses> start(std::string host, std::uint16_t port, Delay limit) {
    host_ = std::move(host);
    port_ = port;
    ask(AF_UNSPEC, [](void* self, int status, int /*timeouts*/, ares_addrinfo* answer) {
      auto& lookup = *static_cast<Lookup*>(self);
      lookup.result_.settle(lookup.take(answer, status));
    });

    // c-ares gives nothing until it has both the IPv4 and the IPv6 answer, and some networks drop
    // one of the questions. So after its first retry ask for IPv4 alone, and later for IPv6 alone.
    const Duration patience = std::min<Duration>(std::chrono::milliseconds(1500), limit.value / 3);
    ipv4_timer_ = Loop::current().after(patience, [this] { ask_for_only(AF_INET); });
    ipv6_timer_ = Loop::current().after(2 * patience, [this] { ask_for_only(AF_INET6); });
    return result_.promise();
  }

 private:
  void ask(int family, ares_addrinfo_callback finish) {
    const ares_addrinfo_hints hints{
        .ai_flags = ARES_AI_NUMERICSERV, .ai_family = family, .ai_socktype = SOCK_STREAM};
    const std::string service = std::to_string(port_);
    // c-ares refuses "0", but gives port 0 if there is no service.
    ::ares_getaddrinfo(channel_.get(), host_.c_str(), port_ != 0 ? service.c_str() : nullptr,
                       &hints, finish, this);
    set_timer();
  }

  void ask_for_only(int family) {
    ask(family, [](void* self, int status, int /*timeouts*/, ares_addrinfo* answer) {
      auto& lookup = *static_cast<Lookup*>(self);
      Outcome<Addresses> outcome = lookup.take(answer, status);
      if (outcome.ok()) lookup.result_.settle(std::move(outcome));
    });
  }

  Outcome<Addresses> take(ares_addrinfo* answer, int status) const {
    const std::unique_ptr<ares_addrinfo, void (*)(ares_addrinfo*)> owner(answer,
                                                                         ::ares_freeaddrinfo);
    return outcome_of([&] { return addresses_in(answer, status); });
  }

  void check(int status) const {
    if (status == ARES_ETIMEOUT) throw TimedOut();
    if (status != ARES_SUCCESS) throw LookupFailed(operation_ + ": " + ::ares_strerror(status));
  }

  Addresses addresses_in(const ares_addrinfo* answer, int status) const {
    if (status == ARES_EDESTRUCTION) throw Cancelled();
    check(status);
    Addresses addresses;
    for (const auto* node = answer->nodes; node != nullptr; node = node->ai_next) {
      addresses.emplace_back(*node->ai_addr);
    }
    if (addresses.empty()) check(ARES_ENODATA);
    return addresses;
  }

  void watch(int socket, bool read, bool write) noexcept {
    watchers_.erase(socket);
    Loop* const loop = Loop::existing();
    try {
      if (read) {
        watchers_.emplace(socket, loop->watch(socket, os::Direction::read, [this, socket] {
          process(socket, ARES_SOCKET_BAD);
        }));
      }
      if (write) {
        watchers_.emplace(socket, loop->watch(socket, os::Direction::write, [this, socket] {
          process(ARES_SOCKET_BAD, socket);
        }));
      }
    } catch (const std::exception&) {
      result_.reject(std::current_exception());  // It must not travel through C code.
    }
  }

  void process(int readable, int writable) {
    ::ares_process_fd(channel_.get(), readable, writable);
    set_timer();
  }

  void set_timer() {
    timeval wait{};
    if (::ares_timeout(channel_.get(), nullptr, &wait) == nullptr) return;
    timer_ = Loop::current().after(
        std::chrono::seconds(wait.tv_sec) + std::chrono::microseconds(wait.tv_usec),
        [this] { process(ARES_SOCKET_BAD, ARES_SOCKET_BAD); });
  }

  std::string operation_;
  std::string host_;
  std::uint16_t port_ = 0;
  Deferred<Addresses> result_{{"a name server"}};
  std::multimap<int, Handle> watchers_;
  Handle timer_;
  Handle ipv4_timer_;
  Handle ipv6_timer_;
  // Last, because destroying it calls back.
  std::unique_ptr<ares_channeldata, void (*)(ares_channel)> channel_{nullptr, ::ares_destroy};
};

// c-ares 1.18 would send "127.0.0.1" to a name server.
std::optional<os::Address> numeric_address(const std::string& host, std::uint16_t port) {
  const bool ipv6 = host.find(':') != std::string::npos;
  const std::string text = (ipv6 ? '[' + host + ']' : host) + ':' + std::to_string(port);
  const auto address = outcome_of([&] { return os::Address::parse(text); }).value;
  return address && address->is_ip() ? address : std::nullopt;  // A host may be called "unix".
}

/// Connects once `turn` is set. It sets `next_turn` when it fails, or has had its head start.
Promise<> attempt(os::Address address, Delay limit, Event& turn, Event& next_turn,
                  Connection& winner) {
  constexpr std::chrono::milliseconds head_start(250);
  co_await turn.wait();
  const Handle timer = Loop::current().after(head_start, [&next_turn] { next_turn.set(); });
  try {
    Connection connection = co_await fibloop::connect(address, limit);
    if (!winner) winner = std::move(connection);
  } catch (const std::exception&) {
    if (cancellation_pending()) throw Cancelled();  // Its failure no longer matters.
    next_turn.set();
    throw;
  }
}

std::error_code cause_of(const std::exception_ptr& failure) {
  try {
    std::rethrow_exception(failure);
  } catch (const std::system_error& error) {
    return error.code();
  } catch (const TimedOut&) {
    return std::make_error_code(std::errc::timed_out);
  }
}

}  // namespace

Promise<Addresses> resolve(std::string host, std::uint16_t port, Options options) {
  if (const auto address = numeric_address(host, port)) co_return Addresses(1, *address);
  const std::string operation = fmt::format("look up {:?}", host);
  if (host.empty() || host.find('\0') != std::string::npos) {
    throw LookupFailed(operation + ": not a host name");
  }
  if (std::ranges::any_of(host, [](unsigned char byte) { return byte >= 0x80; })) {
    throw LookupFailed(operation + ": write the name in its ASCII form, which starts with xn--");
  }
  Lookup lookup(operation, options.servers);
  try {
    co_return co_await timeout(lookup.start(host, port, options.lookup_limit),
                               options.lookup_limit);
  } catch (const TimedOut&) {
    throw TimedOut(operation + ": no name server answered in time");
  }
}

Promise<Connection> connect(std::string host, std::uint16_t port, Options options) {
  const Addresses addresses = co_await resolve(host, port, options);
  co_return co_await detail::connect_to_any(host, addresses, options.attempt_limit);
}

// Each attempt has a head start on the next, and then they run side by side (RFC 8305).
Promise<Connection> detail::connect_to_any(std::string host, Addresses addresses, Delay limit) {
  std::vector<Event> turns(addresses.size() + 1);
  Connection winner;
  std::vector<Promise<>> attempts;
  attempts.reserve(addresses.size());
  for (std::size_t index = 0; index < addresses.size(); ++index) {
    attempts.push_back(attempt(addresses[index], limit, turns[index], turns[index + 1], winner));
  }
  turns.front().set();

  try {
    co_await any(std::move(attempts));
    co_return winner;
  } catch (const AllFailed& failure) {
    std::string tried;
    for (const os::Address& address : addresses) {
      tried += (tried.empty() ? "" : ", ") + address.to_string();
    }
    throw std::system_error(cause_of(failure.errors.back()),
                            fmt::format("connect to {:?} at {}", host, tried));
  }
}

}  // namespace fibloop::dns
