// The waiting area: the callbacks that wait for sockets, and the epoll that says when to call them.
#pragma once

#include <sys/epoll.h>

#include <array>
#include <map>

#include <service/stage.hpp>

#include "timer_queue.hpp"

class Poller {
 public:
  bool empty() const { return watchers_.empty(); }

  /// A socket can have one watcher in each direction.
  void watch(int socket, Direction direction, Callback callback) {
    watchers_[{socket, direction}] = std::move(callback);
    arm(socket);
  }
  void unwatch(int socket, Direction direction) { watchers_.erase({socket, direction}); }

  /// Sleeps until some sockets are ready, and calls their watchers. A timeout of -1 is no limit.
  void poll(int timeout_ms) {
    trace::polls(watchers_.size());
    std::array<epoll_event, 1024> events;
    const int count = epoll_wait(epoll_.number(), events.data(), events.size(), timeout_ms);
    if (count < 0 && errno != EINTR) os::throw_errno("epoll_wait");
    for (int index = 0; index < count; ++index) {
      const int socket = events[index].data.fd;
      if (events[index].events & (EPOLLIN | EPOLLERR | EPOLLHUP)) call(socket, Direction::read);
      if (events[index].events & (EPOLLOUT | EPOLLERR | EPOLLHUP)) call(socket, Direction::write);
      arm(socket);  // A report disarms both directions, but one may still have a watcher.
    }
  }

 private:
  void call(int socket, Direction direction) {
    if (auto watcher = watchers_.extract({socket, direction})) watcher.mapped()();
  }

  void arm(int socket) {
    epoll_event event{.events = EPOLLONESHOT, .data = {.fd = socket}};
    if (watchers_.contains({socket, Direction::read})) event.events |= EPOLLIN;
    if (watchers_.contains({socket, Direction::write})) event.events |= EPOLLOUT;
    if (event.events == EPOLLONESHOT) return;
    if (epoll_ctl(epoll_.number(), EPOLL_CTL_MOD, socket, &event) == 0) return;
    os::checked(epoll_ctl(epoll_.number(), EPOLL_CTL_ADD, socket, &event), "watch a new socket");
  }

  os::Descriptor epoll_{os::checked(epoll_create1(EPOLL_CLOEXEC), "create an epoll instance")};
  std::map<std::pair<int, Direction>, Callback> watchers_;
};
