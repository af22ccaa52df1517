#include <fibloop/os/process.hpp>

#include <fcntl.h>
#include <sched.h>
#include <spawn.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <charconv>
#include <csignal>
#include <cstdint>
#include <filesystem>
#include <stdexcept>
#include <system_error>
#include <thread>
#include <utility>

#include <fmt/format.h>

#include <fibloop/os/scope_exit.hpp>

namespace fibloop::os {
namespace {

std::vector<char*> c_strings(const std::vector<std::string>& words) {
  std::vector<char*> pointers;
  for (const std::string& word : words) {
    if (word.find('\0') != std::string::npos) {
      throw std::invalid_argument(fmt::format("{:?} cannot be passed: it holds a NUL byte", word));
    }
    pointers.push_back(const_cast<char*>(word.c_str()));
  }
  return pointers;
}

/// A program such as `timeout`, or a shell with job control, makes groups of its own.
void signal_other_groups_in_session(pid_t session, int number) {
  std::error_code no_proc;
  for (const auto& entry : std::filesystem::directory_iterator("/proc", no_proc)) {
    const std::string name = entry.path().filename();
    pid_t id = 0;
    std::from_chars(name.data(), name.data() + name.size(), id);
    if (id > 0 && ::getsid(id) == session && ::getpgid(id) != session) ::kill(id, number);
  }
}

}  // namespace

std::string Exit::to_string() const {
  return signal != 0 ? fmt::format("was killed by signal {}", signal)
                     : fmt::format("exited with code {}", code);
}

Process::Process(const std::string& program, const std::vector<std::string>& arguments,
                 std::span<const int> descriptors, const ProcessOptions& options)
    : parent_(::getpid()) {
  const auto check = [&](int error) {
    if (error != 0) throw std::system_error(error, std::generic_category(), "run " + program);
  };
  std::vector<char*> argv = c_strings(arguments);
  argv.push_back(nullptr);
  std::vector<char*> environment = c_strings(options.extra_environment);
  for (char** entry = environ; *entry != nullptr; ++entry) environment.push_back(*entry);
  environment.push_back(nullptr);

  posix_spawn_file_actions_t actions;
  posix_spawnattr_t attributes;
  ::posix_spawn_file_actions_init(&actions);
  ::posix_spawnattr_init(&attributes);
  const ScopeExit release([&] {
    ::posix_spawn_file_actions_destroy(&actions);
    ::posix_spawnattr_destroy(&attributes);
  });

  int target = 0;
  for (const int source : descriptors) {
    check(::posix_spawn_file_actions_adddup2(&actions, source, target++));
  }
  check(::posix_spawn_file_actions_addclosefrom_np(&actions, target));

  sigset_t signals;
  ::sigemptyset(&signals);
  for (const int number : options.blocked_signals) ::sigaddset(&signals, number);
  ::posix_spawnattr_setsigmask(&attributes, &signals);
  ::sigfillset(&signals);
  ::posix_spawnattr_setsigdefault(&attributes, &signals);
  const int own_group = options.own_session ? POSIX_SPAWN_SETSID : POSIX_SPAWN_SETPGROUP;
  ::posix_spawnattr_setflags(
      &attributes, static_cast<short>(POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF | own_group));

  std::array ends{-1, -1};
  if (options.own_session) check(::pipe2(ends.data(), O_CLOEXEC) < 0 ? errno : 0);
  lifeline_ = {Descriptor(ends[0]), Descriptor(ends[1])};
  check(::posix_spawnp(&id_, program.c_str(), &actions, &attributes, argv.data(),
                       environment.data()));
  if (options.own_session) tie_to_our_life();
}

// Ctrl-C does not reach another group, and would leave it running. But the kernel can signal a
// group when a pipe's other end closes. We hold both ends, so that happens however we die.
void Process::tie_to_our_life() {
  for (const Descriptor& end : lifeline_) {
    ::fcntl(end.number(), F_SETOWN, -id_);
    ::fcntl(end.number(), F_SETSIG, SIGKILL);
    ::fcntl(end.number(), F_SETFL, O_ASYNC);
  }
}

Process::~Process() {
  if (::getpid() != parent_) return;  // We are a fork, and it is not our child.
  if (signal(SIGKILL)) {
    reap();
  } else {
    std::thread([id = id_] { ::waitpid(id, nullptr, 0); }).detach();  // It may run for long.
  }
}

bool Process::signal(int number) const {
  if (reaped_) return true;
  const bool refused = !exit_ && ::kill(id_, 0) < 0 && errno == EPERM;
  ::kill(-id_, number);
  if (::getpgid(id_) != id_) ::kill(id_, number);  // It has moved to another group.
  if (lifeline_[0]) signal_other_groups_in_session(id_, number);
  return !refused;
}

Exit Process::wait() {
  if (exit_) return *exit_;
  siginfo_t child{};
  if (TEMP_FAILURE_RETRY(::waitid(P_PID, id_, &child, WEXITED | WNOWAIT)) < 0) {
    exit_ = Exit{.code = -1};  // Somebody else has reaped it, and the outcome is lost.
    reaped_ = true;
  } else if (child.si_code == CLD_EXITED) {
    exit_ = Exit{.code = child.si_status};
  } else {
    exit_ = Exit{.signal = child.si_status};
  }
  return *exit_;
}

Exit Process::reap() {
  const Exit exit = wait();
  for (const Descriptor& end : lifeline_) {
    if (end) ::fcntl(end.number(), F_SETFL, 0);
  }
  lifeline_ = {};
  if (!std::exchange(reaped_, true)) ::waitpid(id_, nullptr, 0);
  return exit;
}

int usable_cores() {
  cpu_set_t cores{};
  ::sched_getaffinity(0, sizeof cores, &cores);
  return std::max(1, CPU_COUNT(&cores));
}

void lower_thread_priority(std::chrono::nanoseconds time_slice) {
  // The first version of the kernel's sched_attr; glibc declares it only from 2.41.
  struct {
    std::uint32_t size, policy;
    std::uint64_t flags;
    std::int32_t nice;
    std::uint32_t priority;
    std::uint64_t slice_nanoseconds, deadline, period;
  } attributes{.size = sizeof attributes, .policy = SCHED_OTHER};
  attributes.nice = ::getpriority(PRIO_PROCESS, 0) + 3;  // The kernel stops at 19.
  attributes.slice_nanoseconds = time_slice.count();
  ::syscall(SYS_sched_setattr, 0, &attributes, 0);
}

}  // namespace fibloop::os
