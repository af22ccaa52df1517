// The default backend. The kernel keeps the list, so idle descriptors cost a poll nothing.

#include <sys/epoll.h>

#include <array>
#include <cerrno>

#include <fmt/format.h>

#include <fibloop/loop/backend.hpp>
#include <fibloop/os/descriptor.hpp>
#include <fibloop/os/error.hpp>

namespace fibloop {
namespace {

class EpollBackend final : public Backend {
 public:
  bool update(int descriptor, Interest before, Interest after) override {
    // Errors are reported whether or not they are asked for.
    const bool same_events = before.read == after.read && before.write == after.write;
    if (same_events && before.any() && after.any()) return true;
    epoll_event event{};
    if (after.read) event.events |= EPOLLIN;
    if (after.write) event.events |= EPOLLOUT;
    event.data.fd = descriptor;
    int operation = EPOLL_CTL_MOD;
    if (!before.any()) operation = EPOLL_CTL_ADD;
    if (!after.any()) operation = EPOLL_CTL_DEL;

    if (::epoll_ctl(epoll_.number(), operation, descriptor, &event) == 0) return true;
    if (errno == EPERM) return false;
    if (operation != EPOLL_CTL_ADD) return true;  // It was closed first, which also removes it.
    os::throw_errno(fmt::format("watch descriptor {}", descriptor));
  }

  void poll(bool sleep, std::vector<Readiness>& ready) override {
    const int count = ::epoll_wait(epoll_.number(), events_.data(), batch_size, sleep ? -1 : 0);
    if (count < 0 && errno != EINTR) os::throw_errno("epoll_wait");
    for (int index = 0; index < count; ++index) {
      const epoll_event event = events_[index];
      const bool error = (event.events & (EPOLLERR | EPOLLHUP)) != 0;
      ready.push_back({event.data.fd,
                       {.read = error || (event.events & EPOLLIN) != 0,
                        .write = error || (event.events & EPOLLOUT) != 0,
                        .error = error}});
    }
  }

  void reopen() override {
    epoll_ = {};  // First, in case no other descriptor is free.
    epoll_ = open_epoll();
  }

 private:
  static os::Descriptor open_epoll() {
    return os::Descriptor(os::checked(::epoll_create1(EPOLL_CLOEXEC), "create an epoll instance"));
  }

  // When more are ready, the kernel hands them out in turn over the next ticks.
  static constexpr int batch_size = 1024;

  os::Descriptor epoll_ = open_epoll();
  std::array<epoll_event, batch_size> events_{};
};

}  // namespace

std::unique_ptr<Backend> detail::make_epoll_backend() { return std::make_unique<EpollBackend>(); }

}  // namespace fibloop
