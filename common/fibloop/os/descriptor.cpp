#include <fibloop/os/descriptor.hpp>

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/sendfile.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>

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

/// Holds the signals back during a write of `size` bytes, and discards one that it has raised.
template <typename Write>
ssize_t without_signals(std::size_t size, Write write) {
  sigset_t signals;
  sigset_t earlier;
  ::sigemptyset(&signals);
  ::sigaddset(&signals, SIGPIPE);
  ::sigaddset(&signals, SIGXFSZ);
  ::pthread_sigmask(SIG_BLOCK, &signals, &earlier);
  const ssize_t count = TEMP_FAILURE_RETRY(write());
  const int error = errno;
  const timespec at_once{};
  if (std::cmp_less(count, size)) ::sigtimedwait(&signals, nullptr, &at_once);
  ::pthread_sigmask(SIG_SETMASK, &earlier, nullptr);
  errno = error;
  return count;
}

}  // namespace

Descriptor::~Descriptor() {
  // Linux frees the number even when close reports an error, so there is nothing to retry.
  if (number_ >= 0) ::close(number_);
}

ssize_t write_without_signals(int descriptor, std::string_view bytes, off_t offset) {
  return without_signals(bytes.size(), [&] {
    return offset < 0 ? ::write(descriptor, bytes.data(), bytes.size())
                      : ::pwrite(descriptor, bytes.data(), bytes.size(), offset);
  });
}

ssize_t send_file_without_signals(int socket, int file, off_t offset, std::size_t size) {
  return without_signals(size, [&] { return ::sendfile(socket, file, &offset, size); });
}

std::size_t raise_descriptor_limit() {
  rlimit limit{};
  checked(::getrlimit(RLIMIT_NOFILE, &limit), "read the descriptor limit");
  limit.rlim_cur = limit.rlim_max;
  checked(::setrlimit(RLIMIT_NOFILE, &limit), "raise the descriptor limit");
  return limit.rlim_cur;
}

}  // namespace fibloop::os
