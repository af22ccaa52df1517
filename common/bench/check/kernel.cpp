#include <bench/check/kernel.hpp>

#include <netinet/tcp.h>
#include <sys/syscall.h>

#include <cctype>
#include <cstdio>
#include <filesystem>
#include <fstream>
#include <set>
#include <string>
#include <vector>

#include <fmt/format.h>

namespace bench::check {
namespace {

namespace fs = std::filesystem;

struct TcpRow {
  unsigned state = 0;
  std::size_t unsent = 0;
  std::size_t unread = 0;
  std::size_t inode = 0;  // 0 until the connection is accepted.
};

/// This machine's live sockets with these two ports; see proc_net_tcp in the kernel's manual.
std::vector<TcpRow> tcp_rows(unsigned local_port, unsigned remote_port) {
  std::vector<TcpRow> rows;
  for (const char* const path : {"/proc/net/tcp", "/proc/net/tcp6"}) {
    std::ifstream table(path);
    for (std::string line; std::getline(table, line);) {
      TcpRow row;
      unsigned local = 0;
      unsigned remote = 0;
      const int fields =
          // NOLINTNEXTLINE(bugprone-unchecked-string-*): the kernel's numbers fit.
          std::sscanf(line.c_str(), "%*s %*[^:]:%x %*[^:]:%x %x %zx:%zx %*s %*s %*s %*s %zu",
                      &local, &remote, &row.state, &row.unsent, &row.unread, &row.inode);
      if (fields == 6 && local == local_port && remote == remote_port &&
          row.state != TCP_TIME_WAIT) {
        rows.push_back(row);
      }
    }
  }
  return rows;
}

std::set<pid_t> holders_of(std::size_t inode) {
  const fs::path socket = fmt::format("socket:[{}]", inode);
  std::set<pid_t> holders;
  for (const auto& process : fs::directory_iterator("/proc")) {
    const std::string name = process.path().filename();
    if (std::isdigit(name.front()) == 0) continue;
    std::error_code gone;  // Processes come and go while we look.
    for (fs::directory_iterator file(process.path() / "fd", gone); file != fs::directory_iterator();
         file.increment(gone)) {
      if (fs::read_symlink(*file, gone) == socket) holders.insert(std::stoi(name));
    }
  }
  return holders;
}

}  // namespace

std::optional<ServerEnd> server_end_of(const fibloop::os::Socket& client) {
  const auto rows = tcp_rows(client.peer_address().port(), client.local_address().port());
  if (rows.size() != 1) return std::nullopt;
  return ServerEnd{rows[0].inode != 0, rows[0].unread, rows[0].unsent};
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

std::optional<Call> sleeping_call(pid_t process) {
  long number = 0;
  if (!(std::ifstream(fmt::format("/proc/{}/syscall", process)) >> number)) return std::nullopt;
  if (number == SYS_read || number == SYS_recvfrom || number == SYS_recvmsg) return Call::read;
  if (number == SYS_write || number == SYS_sendto || number == SYS_sendmsg) return Call::write;
  return Call::other;
}

}  // namespace bench::check
