#include <fibbench/check/kernel.hpp>

#include <linux/sockios.h>
#include <netinet/tcp.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>

#include <algorithm>
#include <cctype>
#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <fstream>
#include <set>
#include <string>
#include <vector>

#include <fmt/format.h>

#include <fibbench/driver/usage.hpp>

namespace bench::check {
namespace {

namespace fs = std::filesystem;

struct TcpRow {
  unsigned local_port = 0;
  unsigned state = 0;
  std::size_t unsent = 0;
  std::size_t unread = 0;
  std::size_t inode = 0;  // 0 until the connection is accepted.
};

/// This machine's live sockets with these two ports; see proc_net_tcp in the kernel's manual.
std::vector<TcpRow> tcp_rows(std::optional<unsigned> local_port, unsigned remote_port) {
  std::vector<TcpRow> rows;
  for (const char* const path : {"/proc/net/tcp", "/proc/net/tcp6"}) {
    std::ifstream table(path);
    for (std::string line; std::getline(table, line);) {
      TcpRow row;
      unsigned remote = 0;
      const int fields =
          // NOLINTNEXTLINE(bugprone-unchecked-string-*): the kernel's numbers fit.
          std::sscanf(line.c_str(), "%*s %*[^:]:%x %*[^:]:%x %x %zx:%zx %*s %*s %*s %*s %zu",
                      &row.local_port, &remote, &row.state, &row.unsent, &row.unread, &row.inode);
      if (fields == 6 && row.local_port == local_port.value_or(row.local_port) &&
          remote == remote_port && row.state != TCP_TIME_WAIT) {
        rows.push_back(row);
        if (remote_port != 0)
          return rows;  // It is the one connection, and the table is slow to read.
      }
    }
  }
  return rows;
}

bool holds(pid_t process, std::size_t inode) {
  const fs::path socket = fmt::format("socket:[{}]", inode);
  std::error_code gone;  // Processes come and go while we look.
  for (fs::directory_iterator file(fmt::format("/proc/{}/fd", process), gone);
       file != fs::directory_iterator(); file.increment(gone)) {
    if (fs::read_symlink(*file, gone) == socket) return true;
  }
  return false;
}

std::set<pid_t> holders_of(std::size_t inode) {
  std::set<pid_t> holders;
  for (const auto& process : fs::directory_iterator("/proc")) {
    const std::string name = process.path().filename();
    if (std::isdigit(name.front()) != 0 && holds(std::stoi(name), inode)) {
      holders.insert(std::stoi(name));
    }
  }
  return holders;
}

/// The C library's tcp_info stops short of the kernel's, which goes on like this.
struct LongTcpInfo {
  std::uint32_t earlier_fields[38];
  std::uint32_t data_segments_in;
};

}  // namespace

std::optional<ServerEnd> server_end_of(const fibloop::os::Socket& client) {
  const auto rows = tcp_rows(client.peer_address().port(), client.local_address().port());
  if (rows.size() != 1) return std::nullopt;
  return ServerEnd{rows[0].inode != 0, rows[0].unread, rows[0].unsent, rows[0].inode};
}

std::optional<pid_t> listener_at(const fibloop::os::Address& address) {
  const bool loopback = address.host().starts_with("127.") || address.host() == "::1";
  const auto rows = tcp_rows(address.port(), 0);
  if (!loopback || rows.empty()) return std::nullopt;
  const std::set<pid_t> holders = holders_of(rows[0].inode);
  // Unrelated programs may listen on one port, at different addresses. Then we do not guess.
  for (const TcpRow& row : rows) {
    if (row.inode != rows[0].inode && holders_of(row.inode) != holders) return std::nullopt;
  }
  return holders.empty() ? std::nullopt : std::optional(*holders.begin());
}

std::optional<pid_t> heir_of(pid_t process, std::size_t inode) {
  if (holds(process, inode)) return std::nullopt;
  for (const pid_t member : family_of(process)) {
    if (holds(member, inode)) return member;
  }
  return std::nullopt;
}

std::optional<Listening> listener_among(pid_t process) {
  const std::vector<TcpRow> listeners = tcp_rows(std::nullopt, 0);
  for (const pid_t member : family_of(process)) {
    for (const TcpRow& row : listeners) {
      if (holds(member, row.inode)) return Listening{member, row.local_port};
    }
  }
  return std::nullopt;
}

std::optional<Call> sleeping_call(pid_t process) {
  long number = 0;
  if (!(std::ifstream(fmt::format("/proc/{}/syscall", process)) >> number)) return std::nullopt;
  const auto among = [&](std::initializer_list<long> calls) {
    return std::ranges::count(calls, number) > 0;
  };
  if (among({SYS_read, SYS_recvfrom, SYS_recvmsg})) return Call::read;
  if (among({SYS_write, SYS_writev, SYS_sendto, SYS_sendmsg})) return Call::write;
  if (among({SYS_accept, SYS_accept4})) return Call::accept;
  if (among({SYS_nanosleep, SYS_clock_nanosleep})) return Call::sleep;
  if (among({SYS_pselect6, SYS_ppoll, SYS_epoll_pwait})) return Call::poll;
#ifdef SYS_epoll_wait  // Newer architectures have only the three above.
  if (among({SYS_select, SYS_poll, SYS_epoll_wait})) return Call::poll;
#endif
  return Call::other;
}

bool is_runnable(pid_t process) {
  for (const pid_t member : family_of(process)) {
    std::error_code gone;
    for (fs::directory_iterator thread(fmt::format("/proc/{}/task", member), gone);
         thread != fs::directory_iterator(); thread.increment(gone)) {
      std::string status;
      std::getline(std::ifstream(thread->path() / "stat"), status);
      if (status.find(") R ") != std::string::npos) return true;
    }
  }
  return false;
}

bool has_unread_eventfd(pid_t process) {
  std::error_code gone;
  for (fs::directory_iterator file(fmt::format("/proc/{}/fdinfo", process), gone);
       file != fs::directory_iterator(); file.increment(gone)) {
    std::ifstream info(file->path());
    for (std::string word; info >> word;) {
      if (word == "eventfd-count:" && info >> word && word != "0") return true;
    }
  }
  return false;
}

std::size_t thread_count(pid_t process) {
  std::error_code gone;
  return std::distance(fs::directory_iterator(fmt::format("/proc/{}/task", process), gone), {});
}

std::size_t segments_received(const fibloop::os::Socket& socket) {
  LongTcpInfo info{};
  socklen_t size = sizeof info;
  ::getsockopt(socket.number(), IPPROTO_TCP, TCP_INFO, &info, &size);
  return info.data_segments_in;
}

std::size_t bytes_in_transit(const fibloop::os::Socket& socket) {
  int count = 0;
  ::ioctl(socket.number(), SIOCOUTQ, &count);
  return count;
}

}  // namespace bench::check
