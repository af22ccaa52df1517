#include <fibloop/os/descriptor.hpp>

#include <sys/resource.h>
#include <unistd.h>

#include <fibloop/os/error.hpp>

namespace fibloop::os {

Descriptor::~Descriptor() {
  // Linux frees the number even when close reports an error, so there is nothing to retry.
  if (number_ >= 0) ::close(number_);
}

std::size_t raise_descriptor_limit() {
  rlimit limit{};
  checked(::getrlimit(RLIMIT_NOFILE, &limit), "read the descriptor limit");
  limit.rlim_cur = limit.rlim_max;
  checked(::setrlimit(RLIMIT_NOFILE, &limit), "raise the descriptor limit");
  return limit.rlim_cur;
}

}  // namespace fibloop::os
