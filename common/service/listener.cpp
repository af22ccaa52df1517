#include <service/listener.hpp>

#include <poll.h>
#include <sys/timerfd.h>

#include <csignal>
#include <utility>

#include <fibloop/os/error.hpp>
#include <fibloop/trace/trace.hpp>
#include <service/startup.hpp>

namespace service {
namespace os = fibloop::os;

Listener::Listener(const Options& options, int ceiling)
    : acceptor_(listen_on(options, options.port), ceiling),
      retry_timer_(os::checked(::timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC), "create a timer")) {
  exit_at_once_on(SIGINT);
  exit_at_once_on(SIGTERM);
  prepare_process(options);
  announce("listening", acceptor_.socket().local_address());
}

os::Socket Listener::accept() {
  while (true) {
    if (auto client = try_accept()) return std::move(*client);
    fibloop::trace::blocks("accept", number());
    pollfd readable{.fd = number(), .events = POLLIN, .revents = 0};
    ::poll(&readable, 1, -1);
  }
}

std::optional<os::Socket> Listener::try_accept() {
  std::optional<os::Socket> client = acceptor_.try_accept();
  if (acceptor_.full()) {
    const std::chrono::nanoseconds delay = os::Acceptor::retry_delay;
    const itimerspec once{.it_interval = {}, .it_value = {.tv_sec = 0, .tv_nsec = delay.count()}};
    os::checked(::timerfd_settime(retry_timer_.number(), 0, &once, nullptr), "set a timer");
  }
  return client;
}

}  // namespace service
