// The blocking work behind `read_file` and `write_file`. A pipe or a terminal may keep it waiting
// for ever, so each wait also watches a stop token, and throws Cancelled when that asks.
#pragma once

#include <filesystem>
#include <stop_token>
#include <string>
#include <string_view>

namespace fibloop::detail {

std::string read_blocking(const std::filesystem::path& path, std::size_t max_size,
                          const std::stop_token& stop);

void write_blocking(const std::filesystem::path& path, std::string_view bytes,
                    const std::stop_token& stop);

}  // namespace fibloop::detail
