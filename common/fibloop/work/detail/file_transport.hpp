// Makes a file on disk behave like one end of a pipe, so that the streams can use it.
#pragma once

#include <filesystem>

#include <fibloop/io/transport.hpp>

namespace fibloop::detail {

/// Unlike `one_way`, it never waits for the disk on the loop's thread. `path` is for errors.
Connection file_transport(os::Descriptor file, os::Direction direction,
                          const std::filesystem::path& path);

}  // namespace fibloop::detail
