#include <fibbench/driver/guard.hpp>

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <system_error>
#include <thread>
#include <utility>

#include <fibloop/os/error.hpp>

namespace bench {
namespace os = fibloop::os;

namespace {

/// The guard's end of the socket for its reports.
constexpr int to_owner = STDIN_FILENO;

void report(int number) { ::send(to_owner, &number, sizeof number, MSG_NOSIGNAL); }

/// Parses the kernel's list by hand, since a stream would allocate. A space follows each id.
void for_each_child(const auto& visit) {
  const os::Descriptor list(::open("/proc/thread-self/children", O_RDONLY));
  pid_t child = 0;
  for (char digit = 0; ::read(list.number(), &digit, 1) == 1;) {
    if (digit == ' ') visit(child);
    child = digit == ' ' ? 0 : 10 * child + (digit - '0');
  }
}

/// Leaves the program unreaped, so that it keeps its id.
std::optional<int> exit_code_of(pid_t program) {
  siginfo_t ending{};
  ::waitid(P_PID, program, &ending, WEXITED | WNOHANG | WNOWAIT);
  if (ending.si_pid == 0) return std::nullopt;
  return ending.si_status + (ending.si_code == CLD_EXITED ? 0 : 128);
}

/// Returns when the owner dies or sends SIGTERM.
void watch(pid_t program, pid_t owner, void (*tend)()) {
  sigset_t news{};
  ::sigaddset(&news, SIGCHLD);
  ::sigaddset(&news, SIGTERM);
  // The owner's death wakes us. It must do no more: the end of the forking thread sends it too.
  ::prctl(PR_SET_PDEATHSIG, SIGCHLD);
  const timespec pause{.tv_nsec = 100'000'000};
  std::optional<int> code;
  while (::getppid() == owner && ::sigtimedwait(&news, nullptr, &pause) != SIGTERM) {
    if (!code) {
      code = exit_code_of(program);
      if (code) report(*code);
    }
    for_each_child([&](pid_t child) {
      if (child != program) ::waitpid(child, nullptr, WNOHANG);
    });
    tend();
  }
}

/// Gives the program a second to stop by itself. PostgreSQL leaves shared memory behind otherwise.
void interrupt(pid_t program) {
  ::kill(-program, SIGINT);
  const auto deadline = Clock::now() + std::chrono::seconds(1);
  while (!exit_code_of(program) && Clock::now() < deadline) {
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
}

/// Kills children until there are none, since each child that dies leaves its own to the guard.
/// Only an unreaped child is killed, whose id cannot have passed to a stranger. No wait blocks: a
/// traced child cannot be reaped until its tracer, which may be killed later, lets go.
void kill_descendants(pid_t program) {
  // qemu-user refuses subreapers, so there the group is the only way to reach an orphan.
  ::kill(-program, SIGKILL);
  for (bool found = true; std::exchange(found, false);) {
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
    for_each_child([&](pid_t child) {
      const pid_t reaped = ::waitpid(child, nullptr, WNOHANG);
      if (reaped == child || (reaped == 0 && ::kill(child, SIGKILL) == 0)) found = true;
    });
  }
}

[[noreturn]] void be_guard(pid_t owner, const std::function<void()>& become, void (*tend)()) {
  // With its own group and name, the guard survives Ctrl-C and `killall -9 fibbench`.
  sigset_t all{};
  ::sigfillset(&all);
  ::sigprocmask(SIG_SETMASK, &all, nullptr);
  ::setpgid(0, 0);
  ::prctl(PR_SET_NAME, "guard");
  ::prctl(PR_SET_CHILD_SUBREAPER, 1);
  std::signal(SIGCHLD, SIG_DFL);  // If it were ignored, the kernel would reap the program.

  const pid_t guard = ::getpid();
  const pid_t program = ::fork();
  const int cause = errno;
  ::closefrom(STDERR_FILENO + 1);  // Not before the fork, whose handlers may use descriptors.
  if (program == 0) {
    ::setpgid(0, 0);
    ::prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (::getppid() == guard) become();
  } else if (program < 0) {
    report(-cause);
  } else {
    ::setpgid(program, program);  // Here as well, so that the group exists before we report.
    report(program);
    watch(program, owner, tend);
    if (::getppid() != owner) interrupt(program);
    kill_descendants(program);
  }
  ::_exit(0);
}

/// The guard's next report. It stays there to be read again if `flags` has MSG_PEEK.
std::optional<int> receive(const os::Descriptor& reports, int flags) {
  int number = 0;
  if (TEMP_FAILURE_RETRY(::recv(reports.number(), &number, sizeof number, flags)) <= 0) return {};
  return number;
}

}  // namespace

Guard::Guard(int output, int errors, const std::function<void()>& become, void (*tend)()) {
  std::array<int, 2> ends{};
  os::checked(::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()), "socketpair");
  reports_ = os::Descriptor(ends[0]);
  os::Descriptor far_end(ends[1]);

  const pid_t owner = ::getpid();
  id_ = os::checked(::fork(), "start a guard");
  if (id_ == 0) {
    ::dup2(output, STDOUT_FILENO);
    ::dup2(errors, STDERR_FILENO);
    ::dup2(far_end.number(), to_owner);
    be_guard(owner, become, tend);
  }
  far_end = {};
  program_ = receive(reports_, 0).value_or(-ECHILD);
  if (program_ < 0) {
    ::waitpid(id_, nullptr, 0);
    throw std::system_error(-program_, std::generic_category(), "start a program");
  }
}

Guard::~Guard() {
  ::kill(id_, SIGTERM);
  TEMP_FAILURE_RETRY(::waitpid(id_, nullptr, 0));
}

std::optional<int> Guard::exit_code(Clock::time_point deadline) const {
  if (!wait_until_ready(reports_.number(), os::Direction::read, deadline)) return std::nullopt;
  return receive(reports_, MSG_PEEK).value_or(128 + SIGKILL);  // It died with its guard.
}

}  // namespace bench
