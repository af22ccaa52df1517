// The oldest interface. Every poll copies and scans the whole set, and its numbers stop at 1023.

#include <fcntl.h>
#include <sys/select.h>

#include <algorithm>
#include <cerrno>
#include <system_error>

#include <fmt/format.h>

#include <fibloop/loop/backend.hpp>
#include <fibloop/os/error.hpp>

namespace fibloop {
namespace {

class SelectBackend final : public Backend {
 public:
  bool update(int descriptor, Interest before, Interest after) override {
    if (descriptor >= FD_SETSIZE) {
      throw std::system_error(std::make_error_code(std::errc::too_many_files_open),
                              fmt::format("select cannot watch descriptor {}", descriptor));
    }
    // One bad descriptor would fail every later select, with no word on which it was.
    if (!before.any()) os::checked(::fcntl(descriptor, F_GETFD), "watch a descriptor");
    FD_CLR(descriptor, &readers_);
    FD_CLR(descriptor, &writers_);
    if (after.read) FD_SET(descriptor, &readers_);
    if (after.write) FD_SET(descriptor, &writers_);
    end_ = std::max(end_, descriptor + 1);
    while (end_ > 0 && !FD_ISSET(end_ - 1, &readers_) && !FD_ISSET(end_ - 1, &writers_)) --end_;
    return true;
  }

  void poll(bool sleep, std::vector<Readiness>& ready) override {
    fd_set readable = readers_;
    fd_set writable = writers_;
    timeval at_once{};
    if (::select(end_, &readable, &writable, nullptr, sleep ? nullptr : &at_once) < 0) {
      if (errno == EINTR) return;  // The sets mean nothing then.
      os::throw_errno("select");
    }
    for (int descriptor = 0; descriptor < end_; ++descriptor) {
      const Interest found{FD_ISSET(descriptor, &readable), FD_ISSET(descriptor, &writable)};
      if (found.any()) ready.push_back({descriptor, found});
    }
  }

  int ceiling() const override { return FD_SETSIZE; }

 private:
  fd_set readers_{};
  fd_set writers_{};
  int end_ = 0;
};

}  // namespace

std::unique_ptr<Backend> detail::make_select_backend() { return std::make_unique<SelectBackend>(); }

}  // namespace fibloop
