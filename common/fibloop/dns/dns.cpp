#include <fibloop/dns/dns.hpp>

#include <ares.h>

#include <map>

#include <fmt/format.h>

#include <fibloop/async/combinators.hpp>
#include <fibloop/async/coroutine.hpp>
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

  Promise<Addresses> start(const std::string& host, std::uint16_t port) {
    const ares_addrinfo_hints hints{.ai_flags = ARES_AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
    const auto finish = [](void* self, int status, int /*timeouts*/, ares_addrinfo* answer) {
      auto& lookup = *static_cast<Lookup*>(self);
      lookup.result_.settle(outcome_of([&] { return lookup.addresses_in(answer, status); }));
      if (answer != nullptr) ::ares_freeaddrinfo(answer);
    };
    ::ares_getaddrinfo(channel_.get(), host.c_str(), std::to_string(port).c_str(), &hints, finish,
                       this);
    set_timer();
    return result_.promise();
  }

 private:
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
  Deferred<Addresses> result_;
  std::multimap<int, Handle> watchers_;
  Handle timer_;
  // Last, because destroying it calls back.
  std::unique_ptr<ares_channeldata, void (*)(ares_channel)> channel_{nullptr, ::ares_destroy};
};

// c-ares 1.18 would send "127.0.0.1" to a name server.
std::optional<os::Address> numeric_address(const std::string& host, std::uint16_t port) {
  const bool ipv6 = host.find(':') != std::string::npos;
  const std::string text = (ipv6 ? '[' + host + ']' : host) + ':' + std::to_string(port);
  return outcome_of([&] { return os::Address::parse(text); }).value;
}

}  // namespace

Promise<Addresses> resolve(std::string host, std::uint16_t port, Options options) {
  if (const auto address = numeric_address(host, port)) co_return Addresses(1, *address);
  const std::string operation = fmt::format("look up {:?}", host);
  if (host.empty() || host.find('\0') != std::string::npos) {
    throw LookupFailed(operation + ": not a host name");
  }
  Lookup lookup(operation, options.servers);
  try {
    co_return co_await timeout(lookup.start(host, port), options.lookup_limit);
  } catch (const TimedOut&) {
    throw TimedOut(operation + ": no name server answered in time");
  }
}

Promise<Connection> connect(std::string host, std::uint16_t port, Options options) {
  const Addresses addresses = co_await resolve(host, port, options);
  std::string tried;
  std::error_code cause;
  for (const os::Address& address : addresses) {
    try {
      co_return co_await fibloop::connect(address, options.attempt_limit);
    } catch (const std::system_error& error) {
      cause = error.code();
    } catch (const TimedOut&) {
      cause = std::make_error_code(std::errc::timed_out);
    }
    tried += (tried.empty() ? "" : ", ") + address.to_string();
  }
  throw std::system_error(cause, fmt::format("connect to {:?} at {}", host, tried));
}

}  // namespace fibloop::dns
