#include <capstone/termination.hpp>

#include <poll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <csignal>
#include <ctime>
#include <string_view>
#include <tuple>

#include <fibloop/async/events.hpp>
#include <fibloop/os/error.hpp>

namespace capstone {
using namespace fibloop;

namespace {

/// The alarm comes this long after the grace period. So a loop that is not blocked ends the process
/// first, and it knows whether any request is lost.
constexpr std::chrono::milliseconds head_start{250};

// Signal handlers can reach only globals. These last as long as the process.
int wake_up = -1;
timer_t alarm_timer{};
itimerspec alarm_delay{};
std::atomic_flag alarm_is_set;

void handle_sigterm(int /*signal*/) {
  if (alarm_is_set.test_and_set()) return;
  const int interrupted_errno = errno;
  ::timer_settime(alarm_timer, 0, &alarm_delay, nullptr);
  ::eventfd_write(wake_up, 1);
  errno = interrupted_errno;
}

void handle_alarm(int /*signal*/) {
  constexpr std::string_view message =
      "the grace period is over, and the loop is blocked: exiting with requests unanswered\n";
  pollfd log{.fd = STDERR_FILENO, .events = POLLOUT};
  if (::poll(&log, 1, 0) > 0) std::ignore = ::write(log.fd, message.data(), message.size());
  ::_exit(requests_lost);
}

}  // namespace

Promise<> terminated(Delay grace) {
  const std::int64_t nanoseconds = std::chrono::nanoseconds(grace.value + head_start).count();
  alarm_delay.it_value = {nanoseconds / 1'000'000'000, nanoseconds % 1'000'000'000};
  os::checked(::timer_create(CLOCK_MONOTONIC, nullptr, &alarm_timer), "create a timer");
  wake_up = os::checked(::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK), "create an eventfd");
  std::signal(SIGALRM, handle_alarm);
  std::signal(SIGTERM, handle_sigterm);
  return readable(wake_up);
}

}  // namespace capstone
