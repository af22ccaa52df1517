#include <fibloop/os/error.hpp>

#include <cerrno>
#include <string>
#include <system_error>

namespace fibloop::os {

void throw_errno(std::string_view operation) {
  const int error = errno;
  throw std::system_error(error, std::generic_category(), std::string(operation));
}

bool is_exhaustion(std::error_code error) {
  return error == std::errc::too_many_files_open ||
         error == std::errc::too_many_files_open_in_system || error == std::errc::no_buffer_space ||
         error == std::errc::not_enough_memory;
}

bool is_disconnect(const std::exception& failure) {
  const auto* const error = dynamic_cast<const std::system_error*>(&failure);
  return error != nullptr &&
         (error->code() == std::errc::connection_reset || error->code() == std::errc::broken_pipe ||
          error->code() == std::errc::not_connected || error->code() == std::errc::timed_out);
}

}  // namespace fibloop::os
