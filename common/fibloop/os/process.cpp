#include <fibloop/os/process.hpp>

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <charconv>
#include <csignal>
#include <cstring>
#include <fstream>
#include <sstream>
#include <stdexcept>
#include <system_error>
#include <thread>
#include <utility>

#include <fmt/format.h>

#include <fibloop/os/error.hpp>
#include <fibloop/os/scope_exit.hpp>

namespace fibloop::os {
namespace {

void require_no_nul(const std::string& word) {
  if (word.find('\0') == std::string::npos) return;
  throw std::invalid_argument(fmt::format("{:?} cannot be passed: it holds a NUL byte", word));
}

/// As `exec` wants them, with a null pointer at the end.
std::vector<char*> c_strings(const std::vector<std::string>& words) {
  std::vector<char*> pointers;
  pointers.reserve(words.size() + 1);
  for (const std::string& word : words) {
    require_no_nul(word);
    pointers.push_back(const_cast<char*>(word.c_str()));
  }
  pointers.push_back(nullptr);
  return pointers;
}

/// Each "NAME=value".
std::vector<std::string> variables_for(const ProcessOptions& options) {
  Environment changes = options.environment;
  if (!options.folder.empty() && options.inherit_environment) {
    changes.try_emplace("PWD", canonical(options.folder));  // Ours names the wrong folder.
  }
  std::vector<std::string> variables;
  for (const auto& [name, value] : changes) {
    require_no_nul(name);
    if (name.empty() || name.find('=') != std::string::npos) {
      throw std::invalid_argument(
          fmt::format("{:?} is no name for an environment variable: it is empty or has a =", name));
    }
    // It may be a secret, so the error does not show it.
    if (value && value->find('\0') != std::string::npos) {
      throw std::invalid_argument(fmt::format("the value of {} holds a NUL byte", name));
    }
    if (value) variables.push_back(name + '=' + *value);
  }
  for (char** entry = environ; options.inherit_environment && entry && *entry; ++entry) {
    const std::string name(*entry, std::strcspn(*entry, "="));
    if (!changes.contains(name)) variables.emplace_back(*entry);
  }
  return variables;
}

/// `posix_spawnp` searches our PATH. If the child gets another, this does the search beforehand.
std::string find_on_new_path(const std::string& program, const ProcessOptions& options) {
  const auto path = options.environment.find("PATH");
  const bool has_new_path = path != options.environment.end() && path->second;
  if (!has_new_path || program.find('/') != std::string::npos) return program;

  std::errc error = std::errc::no_such_file_or_directory;
  std::istringstream places(*path->second + ':');
  for (std::string place; std::getline(places, place, ':');) {
    const auto candidate = std::filesystem::path(place.empty() ? "." : place) / program;
    const auto from_here = options.folder / candidate;
    std::error_code missing;
    if (!is_regular_file(from_here, missing)) continue;
    if (::access(from_here.c_str(), X_OK) == 0) return candidate;
    error = std::errc::permission_denied;
  }
  throw std::system_error(std::make_error_code(error),
                          fmt::format("run {} from the PATH {}", program, *path->second));
}

/// While SIGCHLD is ignored, the kernel discards each child's exit code. A program can inherit
/// that.
void keep_exit_codes() {
  struct sigaction action{};
  ::sigaction(SIGCHLD, nullptr, &action);
  if (action.sa_handler != SIG_IGN && (action.sa_flags & SA_NOCLDWAIT) == 0) return;
  if (action.sa_handler == SIG_IGN) action.sa_handler = SIG_DFL;
  action.sa_flags &= ~SA_NOCLDWAIT;
  ::sigaction(SIGCHLD, &action, nullptr);
}

std::vector<pid_t> all_processes() {
  std::vector<pid_t> ids;
  std::error_code no_proc;
  for (const auto& entry : std::filesystem::directory_iterator("/proc", no_proc)) {
    const std::string name = entry.path().filename();
    pid_t id = 0;
    std::from_chars(name.data(), name.data() + name.size(), id);
    if (id > 0) ids.push_back(id);
  }
  return ids;
}

/// A program such as `timeout`, or a shell with job control, makes groups of its own.
void signal_other_groups_in_session(pid_t session, int number) {
  for (const pid_t id : all_processes()) {
    if (::getsid(id) == session && ::getpgid(id) != session) ::kill(id, number);
  }
}

/// 0 if it has gone.
pid_t parent_of(pid_t id) {
  std::ifstream status(fmt::format("/proc/{}/status", id));
  for (std::string line; std::getline(status, line);) {
    if (line.starts_with("PPid:")) return std::stoi(line.substr(line.find(':') + 1));
  }
  return 0;
}

/// For a process with no group of its own. This misses any whose parent has ended.
void signal_with_descendants(pid_t ancestor, int number) {
  std::multimap<pid_t, pid_t> children;
  for (const pid_t id : all_processes()) children.emplace(parent_of(id), id);
  std::vector<pid_t> family{ancestor};
  for (std::size_t next = 0; next < family.size(); ++next) {
    while (const auto child = children.extract(family[next])) family.push_back(child.mapped());
  }
  for (const pid_t id : family) ::kill(id, number);
}

}  // namespace

std::string Exit::to_string() const {
  return signal != 0 ? fmt::format("was killed by signal {}", signal)
                     : fmt::format("exited with code {}", code);
}

Process::Process(const std::string& program, const std::vector<std::string>& arguments,
                 std::span<const int> descriptors, const ProcessOptions& options)
    : parent_(::getpid()), grouping_(options.grouping) {
  const std::string operation =
      "run " + program + (options.folder.empty() ? "" : " in " + options.folder.native());
  const auto check = [&](int error) {
    if (error != 0) throw std::system_error(error, std::generic_category(), operation);
  };
  // From `posix_spawn`, a missing folder would look just like a missing program.
  if (!options.folder.empty()) {
    require_no_nul(options.folder.native());
    checked(::access((options.folder.native() + "/.").c_str(), X_OK),
            fmt::format("enter the folder {} to run {}", options.folder.native(), program));
  }
  const std::vector<char*> argv = c_strings(arguments);
  const std::vector<std::string> variables = variables_for(options);
  const std::vector<char*> environment = c_strings(variables);
  const std::string file = find_on_new_path(program, options);

  posix_spawn_file_actions_t actions;
  posix_spawnattr_t attributes;
  ::posix_spawn_file_actions_init(&actions);
  ::posix_spawnattr_init(&attributes);
  const ScopeExit release([&] {
    ::posix_spawn_file_actions_destroy(&actions);
    ::posix_spawnattr_destroy(&attributes);
  });

  if (!options.folder.empty()) {
    check(::posix_spawn_file_actions_addchdir_np(&actions, options.folder.c_str()));
  }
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
  int flags = POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF;
  if (grouping_ == Grouping::own_group) flags |= POSIX_SPAWN_SETPGROUP;
  if (grouping_ == Grouping::own_session) flags |= POSIX_SPAWN_SETSID;
  ::posix_spawnattr_setflags(&attributes, static_cast<short>(flags));

  if (grouping_ == Grouping::our_group) {
    terminal_ = Descriptor(::open("/dev/tty", O_RDWR | O_CLOEXEC));
    ::tcgetattr(terminal_.number(), &terminal_modes_);
  }
  std::array ends{-1, -1};
  if (grouping_ != Grouping::own_group) check(::pipe2(ends.data(), O_CLOEXEC) < 0 ? errno : 0);
  lifeline_ = {Descriptor(ends[0]), Descriptor(ends[1])};

  keep_exit_codes();
  // The child runs before it is tied to us. A Ctrl-C that ended us just then would leave it behind.
  sigset_t earlier;
  ::pthread_sigmask(SIG_BLOCK, &signals, &earlier);
  const ScopeExit unblock([&] { ::pthread_sigmask(SIG_SETMASK, &earlier, nullptr); });
  check(::posix_spawnp(&id_, file.c_str(), &actions, &attributes, argv.data(), environment.data()));
  if (lifeline_[0]) tie_to_our_life();
}

// Ctrl-C does not reach another group, and would leave it running. But the kernel can signal a
// group when a pipe's other end closes. We hold both ends, so that happens however we die.
void Process::tie_to_our_life() {
  // A program on a terminal takes SIGHUP as its cue to put that back in order.
  const bool shares_terminal = grouping_ == Grouping::our_group;
  for (const Descriptor& end : lifeline_) {
    ::fcntl(end.number(), F_SETOWN, shares_terminal ? id_ : -id_);
    ::fcntl(end.number(), F_SETSIG, shares_terminal ? SIGHUP : SIGKILL);
    ::fcntl(end.number(), F_SETFL, O_ASYNC);
  }
}

// As a shell does. An editor or a password prompt that is killed cannot turn the echo back on.
void Process::restore_terminal() const {
  const bool in_foreground = terminal_ && ::tcgetpgrp(terminal_.number()) == ::getpgrp();
  if (in_foreground) ::tcsetattr(terminal_.number(), TCSANOW, &terminal_modes_);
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
  if (grouping_ == Grouping::our_group) {
    signal_with_descendants(id_, number);
    return !refused;
  }
  ::kill(-id_, number);
  if (::getpgid(id_) != id_) ::kill(id_, number);  // It has moved to another group.
  if (grouping_ == Grouping::own_session) signal_other_groups_in_session(id_, number);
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
    restore_terminal();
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

}  // namespace fibloop::os
