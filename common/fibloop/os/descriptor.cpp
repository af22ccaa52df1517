#include <fibloop/os/descriptor.hpp>

#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <fibloop/os/error.hpp>

namespace fibloop::os {
namespace {

// A program that is started with `<&-` has no descriptor 0, so the first thing that it opens would
// become its standard input. Fill such gaps before `main`. They are opened the wrong way round, so
// that using one fails just as using a closed one would.
[[gnu::constructor]] void reserve_standard_descriptors() {
  for (const int number : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    const bool closed = ::fcntl(number, F_GETFD) < 0;
    if (closed) ::open("/dev/null", number == STDIN_FILENO ? O_WRONLY : O_RDONLY);
  }
}

}  // namespace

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
