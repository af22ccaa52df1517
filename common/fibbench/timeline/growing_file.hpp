// A file in memory that another program writes while we read it. It leaves nothing behind, however
// we end.
#pragma once

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <string>

#include <fmt/format.h>

#include <fibloop/os/descriptor.hpp>
#include <fibloop/os/error.hpp>

namespace bench::timeline {

class GrowingFile {
 public:
  /// The name under which another program can open it.
  std::string path() const { return fmt::format("/proc/{}/fd/{}", ::getpid(), file_.number()); }

  /// What has been written and not yet dropped, up to a few MiB of it.
  std::string unread() const {
    constexpr off_t most = off_t{4} << 20;
    const off_t size = ::lseek(file_.number(), 0, SEEK_END);
    std::string text(std::clamp<off_t>(size - dropped_, 0, most), '\0');
    text.resize(fibloop::os::checked(::pread(file_.number(), text.data(), text.size(), dropped_),
                                     "read a trace"));
    return text;
  }

  /// Gives the memory of the first `count` unread bytes back.
  void drop(std::size_t count) {
    if (count == 0) return;
    dropped_ += static_cast<off_t>(count);
    ::fallocate(file_.number(), FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0, dropped_);
  }

 private:
  fibloop::os::Descriptor file_{
      fibloop::os::checked(::memfd_create("trace", MFD_CLOEXEC), "create a trace")};
  off_t dropped_ = 0;
};

}  // namespace bench::timeline
