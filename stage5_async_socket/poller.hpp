// Two ways to ask the kernel which sockets are ready.
#pragma once

#include <sys/epoll.h>
#include <sys/select.h>

#include <array>
#include <cerrno>
#include <map>
#include <vector>

#include <service/stage.hpp>

class Poller {
 public:
  virtual ~Poller() = default;
  /// Asks for one report, when the socket is ready.
  virtual void watch(int socket, Direction direction) = 0;
  /// Sleeps until some of the watched sockets are ready, and returns those.
  virtual std::vector<int> poll() = 0;
};

/// Hands the kernel the whole list on every call, so a poll costs more with every idle client.
class SelectPoller : public Poller {
 public:
  void watch(int socket, Direction direction) override { watched_[socket] = direction; }

  std::vector<int> poll() override {
    fd_set readable{};
    fd_set writable{};
    for (const auto& [socket, direction] : watched_) {
      FD_SET(socket, direction == Direction::read ? &readable : &writable);
    }
    const int highest = watched_.rbegin()->first;
    if (select(highest + 1, &readable, &writable, nullptr, nullptr) < 0) {
      if (errno == EINTR) return {};  // A signal woke us, and the sets mean nothing.
      os::throw_errno("select");
    }
    std::vector<int> sockets;
    for (const auto& [socket, direction] : watched_) {
      if (FD_ISSET(socket, &readable) || FD_ISSET(socket, &writable)) sockets.push_back(socket);
    }
    for (const int socket : sockets) watched_.erase(socket);
    return sockets;
  }

 private:
  std::map<int, Direction> watched_;
};

/// The kernel keeps the list, so a poll costs only as much as there are ready sockets.
class EpollPoller : public Poller {
 public:
  void watch(int socket, Direction direction) override {
    // One-shot costs a system call for each wait; a production loop keeps busy sockets registered.
    epoll_event event{};
    event.events = EPOLLONESHOT | (direction == Direction::read ? EPOLLIN : EPOLLOUT);
    event.data.fd = socket;
    if (epoll_ctl(epoll_.number(), EPOLL_CTL_MOD, socket, &event) == 0) return;
    os::checked(epoll_ctl(epoll_.number(), EPOLL_CTL_ADD, socket, &event), "watch a new socket");
  }

  std::vector<int> poll() override {
    std::array<epoll_event, 1024> events;
    const int count = epoll_wait(epoll_.number(), events.data(), events.size(), -1);
    if (count < 0) {
      if (errno == EINTR) return {};
      os::throw_errno("epoll_wait");
    }
    std::vector<int> sockets(count);
    for (int index = 0; index < count; ++index) sockets[index] = events[index].data.fd;
    return sockets;
  }

 private:
  os::Descriptor epoll_{os::checked(epoll_create1(EPOLL_CLOEXEC), "create an epoll instance")};
};
