// Whole-file reads and writes that leave the loop free. A file on disk always counts as ready, and
// then blocks, so these run on a small pool of threads.
#pragma once

#include <filesystem>
#include <string>

#include <fibloop/async/promise.hpp>

namespace fibloop {

/// Rejects with std::system_error, or with std::length_error past `max_size` bytes.
Promise<std::string> read_file(std::filesystem::path path,
                               std::size_t max_size = std::size_t{1} << 30);

/// Creates or replaces the file in one step: after any failure, the old content is still there.
/// It keeps the file's permissions and follows a symbolic link. Writes finish in the order of the
/// calls.
Promise<> write_file(std::filesystem::path path, std::string bytes);

}  // namespace fibloop
