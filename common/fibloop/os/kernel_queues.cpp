#include <fibloop/os/kernel_queues.hpp>

#include <linux/sockios.h>
#include <linux/tcp.h>
#include <netinet/in.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

namespace fibloop::os {
namespace {

bool is_ready(int descriptor, short events) {
  pollfd request{.fd = descriptor, .events = events};
  return ::poll(&request, 1, 0) > 0;
}

std::size_t queue_size(int descriptor, unsigned long which) {
  int count = 0;
  return ::ioctl(descriptor, which, &count) == 0 ? count : 0;
}

}  // namespace

bool has_input(int descriptor) { return is_ready(descriptor, POLLIN); }

std::size_t unread_bytes(int descriptor) { return queue_size(descriptor, FIONREAD); }

bool end_has_arrived(int socket) { return is_ready(socket, POLLRDHUP); }

bool is_broken(int socket) { return is_ready(socket, 0); }

SendQueue send_queue(int descriptor) {
  tcp_info info{};
  socklen_t size = sizeof info;
  if (::getsockopt(descriptor, IPPROTO_TCP, TCP_INFO, &info, &size) < 0) return {};
  return {info.tcpi_notsent_bytes, queue_size(descriptor, SIOCOUTQ), info.tcpi_bytes_acked};
}

}  // namespace fibloop::os
