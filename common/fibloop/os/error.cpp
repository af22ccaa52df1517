#include <fibloop/os/error.hpp>

#include <cerrno>
#include <string>
#include <system_error>

namespace fibloop::os {

void throw_errno(std::string_view operation) {
  const int error = errno;
  throw std::system_error(error, std::generic_category(), std::string(operation));
}

}  // namespace fibloop::os
