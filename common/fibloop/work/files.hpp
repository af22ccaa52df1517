// Reading and writing files while the loop stays free. A file on disk always counts as ready, and
// then blocks, so whatever could wait for the disk runs on a small pool of threads.
#pragma once

#include <filesystem>
#include <string>

#include <fibloop/async/promise.hpp>
#include <fibloop/io/transport.hpp>

namespace fibloop {

/// Rejects with std::system_error, or with std::length_error past `max_size` bytes.
/// A cancelled read of a pipe has perhaps taken some of its input.
Promise<std::string> read_file(std::filesystem::path path,
                               std::size_t max_size = std::size_t{1} << 30);

/// Creates or replaces the file in one step: after any failure, the old content is still there.
/// It keeps the file's owner and permissions, and follows a symbolic link. Writes finish in the
/// order of the calls, and before the loop ends. One that reports cancellation has left the file as
/// it was. A pipe, a device or /dev/stdout is written to, not replaced, and has perhaps got a part.
/// While one of those keeps its writes waiting, the writes to other files go on. A file that is
/// mounted, or in /proc or /sys, cannot be replaced, and is written in place.
Promise<> write_file(std::filesystem::path path, std::string bytes);

/// Adds to the end of the file, and creates it if need be. It takes its turn with `write_file`'s
/// writes. The bytes stay together even if other processes append too. It resolves when the kernel
/// has them. After a failure, such as a full disk, the file has perhaps got a part.
Promise<> append_file(std::filesystem::path path, std::string bytes);

enum class FileMode {
  read,
  write,   ///< Creates the file, or empties it.
  append,  ///< Creates the file, or adds to its end.
};

/// Opens a file of any size for an AsyncSocket or a Stream, which read or write it in pieces.
Promise<Connection> open_file(std::filesystem::path path, FileMode mode = FileMode::read);

}  // namespace fibloop
