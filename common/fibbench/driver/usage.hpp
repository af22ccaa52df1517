// What a process costs, as the kernel tells it through /proc.
#pragma once

#include <sys/types.h>

#include <chrono>
#include <cstddef>
#include <filesystem>
#include <string_view>
#include <vector>

namespace bench {

/// What a process's folder in /proc holds, such as "fd" or "task". Empty if the process has gone.
std::vector<std::filesystem::path> proc_entries(pid_t process, std::string_view folder);

/// The process, and then its living descendants.
std::vector<pid_t> family_of(pid_t process);

// Each of these covers the process with its threads and its living descendants.

std::chrono::nanoseconds cpu_time(pid_t process);

/// Resident memory plus page tables, in bytes.
std::size_t memory_used(pid_t process);

/// `memory_used` without pages of files, such as code. How many of those are resident depends on
/// where the kernel has put them, and differs by 100 KiB or more between two starts of one program.
std::size_t memory_written(pid_t process);

std::size_t open_descriptors(pid_t process);

}  // namespace bench
