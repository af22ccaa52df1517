// How much of the processor this program may use, and how a thread takes less of it.
#pragma once

#include <chrono>
#include <filesystem>
#include <optional>

namespace fibloop::os {

/// How many cores this thread can keep busy: those that it may run on, within `cpu_quota`.
int usable_cores();

/// The CPU time that a container or a service manager allows this process, in cores, rounded up.
/// Nothing if there is no limit. It reads /proc and /sys under `root`.
std::optional<int> cpu_quota(const std::filesystem::path& root = "/");

/// Makes this thread, and any process that it starts, three steps nicer, which halves its share of
/// a contested core. From Linux 6.12 it also gives way at once to a thread that wakes up with a
/// shorter time slice, as an ordinary one has. The kernel allows slices of 0.1 to 100 ms.
void lower_thread_priority(std::chrono::nanoseconds time_slice);

}  // namespace fibloop::os
