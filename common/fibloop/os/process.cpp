#include <fibloop/os/process.hpp>

#include <sched.h>
#include <spawn.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <cstdint>
#include <stdexcept>
#include <system_error>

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

}  // namespace

std::string Exit::to_string() const {
  return signal != 0 ? fmt::format("was killed by signal {}", signal)
                     : fmt::format("exited with code {}", code);
}

Process::Process(const std::string& program, const std::vector<std::string>& arguments,
                 std::span<const int> descriptors,
                 const std::vector<std::string>& extra_environment) {
  const auto check = [&](int error) {
    if (error != 0) throw std::system_error(error, std::generic_category(), "run " + program);
  };
  std::vector<char*> argv = c_strings(arguments);
  argv.push_back(nullptr);
  std::vector<char*> environment = c_strings(extra_environment);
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
  ::posix_spawnattr_setsigmask(&attributes, &signals);
  ::sigfillset(&signals);
  ::posix_spawnattr_setsigdefault(&attributes, &signals);
  ::posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);

  check(::posix_spawnp(&id_, program.c_str(), &actions, &attributes, argv.data(),
                       environment.data()));
}

Process::~Process() {
  signal(SIGKILL);
  reap();
}

void Process::signal(int number) const {
  if (!exit_) ::kill(id_, number);
}

Exit Process::reap() {
  if (exit_) return *exit_;
  int status = 0;
  if (TEMP_FAILURE_RETRY(::waitpid(id_, &status, 0)) < 0) {
    exit_ = Exit{.code = -1};  // Somebody else has reaped it, and the outcome is lost.
  } else {
    exit_ =
        WIFSIGNALED(status) ? Exit{.signal = WTERMSIG(status)} : Exit{.code = WEXITSTATUS(status)};
  }
  return *exit_;
}

int usable_cores() {
  cpu_set_t cores{};
  ::sched_getaffinity(0, sizeof cores, &cores);
  return std::max(1, CPU_COUNT(&cores));
}

void lower_thread_priority() {
  // The first version of the kernel's sched_attr; glibc declares it only from 2.41.
  struct {
    std::uint32_t size, policy;
    std::uint64_t flags;
    std::int32_t nice;
    std::uint32_t priority;
    std::uint64_t slice_nanoseconds, deadline, period;
  } attributes{.size = sizeof attributes, .policy = SCHED_OTHER, .nice = 19};
  // From Linux 6.12, a thread that wakes up preempts one that has asked for longer time slices.
  attributes.slice_nanoseconds = 100'000'000;
  ::syscall(SYS_sched_setattr, 0, &attributes, 0);
}

}  // namespace fibloop::os
