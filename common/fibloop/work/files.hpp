// Whole-file reads and writes that leave the loop free. A file on disk always counts as ready, and
// then blocks, so these run on a small pool of threads.
#pragma once

#include <filesystem>
#include <string>

#include <fibloop/async/promise.hpp>

namespace fibloop {

/// Rejects with std::system_error, or with std::length_error past `max_size` bytes.
/// A cancelled read of a pipe has perhaps taken some of its input.
Promise<std::string> read_file(std::filesystem::path path,
                               std::size_t max_size = std::size_t{1} << 30);

/// Creates or replaces the file in one step: after any failure, the old content is still there.
/// It keeps the file's owner and permissions, and follows a symbolic link. Writes finish in the
/// order of the calls, and before the loop ends. One that reports cancellation has left the file as
/// it was. A pipe, a device or /dev/stdout is written to, not replaced, and has perhaps got a part.
Promise<> write_file(std::filesystem::path path, std::string bytes);

}  // namespace fibloop
