#include <fibloop/os/acceptor.hpp>

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <utility>

#include <fmt/format.h>

#include <fibloop/os/error.hpp>

namespace fibloop::os {
namespace {

/// A new descriptor always gets the lowest free number, so a duplicate foretells it.
int next_descriptor(const Socket& any) {
  return Descriptor(::fcntl(any.number(), F_DUPFD_CLOEXEC, 0)).number();
}

}  // namespace

Acceptor::Acceptor(Socket socket, int ceiling, int spare)
    : socket_(std::move(socket)),
      select_ceiling_(ceiling),
      ceiling_(spare > 0 ? std::min(ceiling, ::getdtablesize() - spare) : ceiling) {}

std::optional<Socket> Acceptor::try_accept() {
  full_ = false;
  if (ceiling_ != no_ceiling && next_descriptor(socket_) >= ceiling_) {
    report_full(ceiling_ == select_ceiling_
                    ? fmt::format("select cannot watch descriptors from {} up", ceiling_)
                    : "out of descriptors (see ulimit -n)");
    return std::nullopt;
  }
  try {
    return socket_.try_accept();
  } catch (const std::system_error& error) {
    if (!is_exhaustion(error.code())) throw;
    report_full(fmt::format("out of descriptors ({}; see ulimit -n)", error.code().message()));
    return std::nullopt;
  }
}

void Acceptor::report_full(const std::string& cause) {
  full_ = true;
  if (std::exchange(logged_, true)) return;
  std::fputs((cause + ": new clients wait until a connection closes\n").c_str(), stderr);
}

}  // namespace fibloop::os
