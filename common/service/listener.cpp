#include <service/listener.hpp>

#include <poll.h>
#include <sys/timerfd.h>

#include <csignal>
#include <system_error>
#include <utility>

#include <fibloop/os/error.hpp>
#include <fibloop/trace/trace.hpp>
#include <service/log.hpp>
#include <service/startup.hpp>

namespace service {
namespace os = fibloop::os;

Listener::Listener(const Options& options, int ceiling)
    : socket_(listen_on(options, options.port)),
      retry_timer_(os::checked(::timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC), "create a timer")),
      ceiling_(ceiling) {
  exit_at_once_on(SIGINT);
  exit_at_once_on(SIGTERM);
  prepare_process(options);
  announce("listening", socket_.local_address());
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
  full_ = false;
  if (ceiling_ != no_ceiling && !os::next_descriptor_is_below(ceiling_, socket_.number())) {
    back_off(fmt::format("select cannot watch descriptors from {} up", ceiling_));
    return std::nullopt;
  }
  try {
    return socket_.try_accept();
  } catch (const std::system_error& error) {
    if (!os::is_exhaustion(error.code())) throw;
    back_off(fmt::format("out of descriptors ({}; see ulimit -n)", error.code().message()));
    return std::nullopt;
  }
}

void Listener::back_off(std::string_view cause) {
  if (!std::exchange(logged_, true)) {
    log(fmt::format("{}: new clients wait until a connection closes", cause));
  }
  const itimerspec once{.it_interval = {}, .it_value = {.tv_sec = 0, .tv_nsec = 50'000'000}};
  os::checked(::timerfd_settime(retry_timer_.number(), 0, &once, nullptr), "set a timer");
  full_ = true;
}

}  // namespace service
