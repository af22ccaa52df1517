// The system calls behind files.hpp. All but `read_cached` may block, and are for a pool's threads.
// A "pipe" here is anything that can keep its user waiting for ever, so a terminal is one too.
#pragma once

#include <sys/types.h>

#include <atomic>
#include <filesystem>
#include <span>
#include <stop_token>
#include <string>
#include <string_view>

#include <fibloop/work/files.hpp>

namespace fibloop::detail {

/// Identifies a file, whichever path leads to it.
using FileId = std::pair<dev_t, ino_t>;

/// Shared by the writes to one pipe, so that a pipe that nobody reads cannot hold up the exit.
struct Patience {
  std::atomic<bool> loop_is_ending = false;
  bool spent = false;  // One write has given up, so those behind it do not start to wait.
};

/// What ends a wait for a pipe.
struct WaitLimits {
  std::stop_token stop{};        ///< With Cancelled.
  Patience* patience = nullptr;  ///< With a std::system_error.
};

/// Nothing if the path leads to something else, or nowhere.
std::optional<FileId> find_pipe(const std::filesystem::path& path);

std::string read_blocking(const std::filesystem::path& path, std::size_t max_size,
                          const std::stop_token& stop);
void write_blocking(const std::filesystem::path& path, std::string_view bytes, FileMode mode,
                    const WaitLimits& limits);
os::Descriptor open_blocking(const std::filesystem::path& path, FileMode mode,
                             const WaitLimits& limits);

// The rest is for an open file that is no pipe.

/// As an offset: go on from the last read.
inline constexpr off_t current_offset = -1;

/// Reads only what the kernel has in memory, and so never waits for the disk. A count of 0 says
/// nothing: whether that is the end, an error or a matter of waiting, `read_from_disk` finds out.
std::size_t read_cached(const os::Descriptor& file, std::span<char> buffer, off_t offset);
/// Empty at the end of the file.
std::string read_from_disk(const os::Descriptor& file, std::size_t most, off_t offset,
                           const std::string& operation);
void write_to_disk(const os::Descriptor& file, std::string_view bytes,
                   const std::string& operation);

}  // namespace fibloop::detail
