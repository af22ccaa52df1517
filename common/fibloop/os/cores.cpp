#include <fibloop/os/cores.hpp>

#include <sched.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <fstream>

namespace fibloop::os {
namespace {

namespace fs = std::filesystem;

/// The quota of one control group, in either version; see cgroups(7).
std::optional<int> quota_of_group(const fs::path& tree, const fs::path& group) {
  double quota = 0;
  double period = 0;
  std::ifstream(tree / group / "cpu.max") >> quota >> period;
  std::ifstream(tree / "cpu" / group / "cpu.cfs_quota_us") >> quota;
  std::ifstream(tree / "cpu" / group / "cpu.cfs_period_us") >> period;
  if (quota <= 0 || period <= 0) return std::nullopt;
  return static_cast<int>(std::ceil(quota / period));
}

}  // namespace

int usable_cores() {
  static const std::optional<int> quota = cpu_quota();
  cpu_set_t cores{};
  ::sched_getaffinity(0, sizeof cores, &cores);
  return std::clamp(CPU_COUNT(&cores), 1, quota.value_or(CPU_SETSIZE));
}

std::optional<int> cpu_quota(const fs::path& root) {
  std::optional<int> least;
  std::ifstream groups(root / "proc/self/cgroup");
  // Each line is NUMBER:CONTROLLERS:/GROUP. The one of version 2 names no controllers.
  for (std::string number, controllers, name; std::getline(groups, number, ':') &&
                                              std::getline(groups, controllers, ':') &&
                                              std::getline(groups, name);) {
    if (!controllers.empty() && (',' + controllers + ',').find(",cpu,") == std::string::npos) {
      continue;
    }
    // The groups around ours limit it too.
    for (fs::path group = fs::path(name).relative_path();; group = group.parent_path()) {
      const std::optional<int> quota = quota_of_group(root / "sys/fs/cgroup", group);
      if (quota) least = std::min(*quota, least.value_or(*quota));
      if (group.empty()) break;
    }
  }
  return least;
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
