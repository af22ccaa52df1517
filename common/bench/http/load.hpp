// The clients of `make compare-http`. They check every byte of every reply but its date, and throw
// std::runtime_error at a wrong one.
#pragma once

#include <sys/types.h>

#include <optional>
#include <string>

#include <fibbench/load/units.hpp>
#include <fibloop/os/address.hpp>
#include <fibloop/tls/tls.hpp>

namespace bench {

struct Endpoint {
  pid_t process;
  fibloop::os::Address address;
  std::optional<fibloop::tls::Trust> trust{};  ///< Set if it speaks TLS.
};

struct Load {
  enum class Kind : std::uint8_t {
    requests,    ///< Each connection asks for `path`, and expects `text` as the body.
    handshakes,  ///< The same, with a new connection for each request.
    echo,        ///< Each WebSocket sends `text`, and expects it back.
    broadcast,   ///< One WebSocket sends `text`, and all expect it.
    events,      ///< One client posts `body` to `path`; the others GET it there, as an event.
  };

  Kind kind = Kind::requests;
  std::string path;
  std::string text;
  int depth = 1;          ///< How many go out at once. The next ones wait for all their replies.
  std::string headers{};  ///< Lines to send besides Host.
  int connections = 64;
  std::string body{};   ///< If there is one, the request is a POST.
  bool secure = false;  ///< Whether it goes to the servers' TLS ports.
  bool brief = false;   ///< Whether its runs are shorter than the others'.
};

struct Run {
  double rate;                       ///< Replies a second.
  std::optional<double> cpu_each{};  ///< The server's processor time for a reply, in seconds.
};

/// Warms up for a tenth of `length`, and then measures for `length`.
Run apply(const Load& load, const Endpoint& server, Seconds length);

/// How much the server's memory grows for each WebSocket that has had one reply and then idles.
double bytes_per_idle_websocket(const Endpoint& capstone, int count);

}  // namespace bench
