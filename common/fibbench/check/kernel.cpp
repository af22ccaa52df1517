#include <fibbench/check/kernel.hpp>

#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/syscall.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <cstdint>
#include <filesystem>
#include <fstream>
#include <set>
#include <string>
#include <vector>

#include <fmt/format.h>

#include <fibbench/driver/usage.hpp>
#include <fibloop/os/error.hpp>

namespace bench::check {
namespace {

namespace fs = std::filesystem;

/// Sends the kernel a question of sock_diag(7), and adds the sockets in its answer to `rows`.
void ask_for_sockets(const inet_diag_req_v2& question, std::vector<TcpSocket>& rows) {
  const fibloop::os::Descriptor kernel(fibloop::os::checked(
      ::socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG), "ask about sockets"));
  struct {
    nlmsghdr header;
    inet_diag_req_v2 body;
  } request{{sizeof request, SOCK_DIAG_BY_FAMILY, NLM_F_REQUEST | NLM_F_DUMP}, question};
  fibloop::os::checked(::send(kernel.number(), &request, sizeof request, 0), "ask about sockets");

  alignas(nlmsghdr) std::array<char, 8192> answer{};
  while (true) {
    auto size = fibloop::os::checked(::recv(kernel.number(), answer.data(), answer.size(), 0),
                                     "hear about sockets");
    for (auto* part = reinterpret_cast<nlmsghdr*>(answer.data()); NLMSG_OK(part, size);
         part = NLMSG_NEXT(part, size)) {
      if (part->nlmsg_type != SOCK_DIAG_BY_FAMILY) return;  // That was the last.
      const auto& socket = *static_cast<const inet_diag_msg*>(NLMSG_DATA(part));
      rows.push_back({socket.idiag_rqueue, socket.idiag_wqueue, socket.idiag_inode});
    }
  }
}

/// This machine's live sockets with these two ports. A local port of 0 means any, and a remote port
/// of 0 means listeners. /proc/net/tcp has the same, but is slower to read than a probe can wait.
std::vector<TcpSocket> tcp_rows(unsigned local_port, unsigned remote_port) {
  constexpr unsigned listening = 1U << TCP_LISTEN;
  constexpr unsigned connected = 1U << TCP_ESTABLISHED | 1U << TCP_SYN_RECV | 1U << TCP_FIN_WAIT1 |
                                 1U << TCP_FIN_WAIT2 | 1U << TCP_CLOSE_WAIT | 1U << TCP_LAST_ACK |
                                 1U << TCP_CLOSING;
  inet_diag_req_v2 question{.sdiag_protocol = IPPROTO_TCP};
  question.idiag_states = remote_port == 0 ? listening : connected;
  question.id.idiag_sport = htons(local_port);
  question.id.idiag_dport = htons(remote_port);
  std::vector<TcpSocket> rows;
  for (const int family : {AF_INET, AF_INET6}) {
    question.sdiag_family = family;
    ask_for_sockets(question, rows);
  }
  return rows;
}

bool holds(pid_t process, std::size_t inode) {
  const fs::path socket = fmt::format("socket:[{}]", inode);
  std::error_code closed;
  for (const fs::path& file : proc_entries(process, "fd")) {
    if (fs::read_symlink(file, closed) == socket) return true;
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

std::optional<TcpSocket> server_end_of(const fibloop::os::Socket& client) {
  const auto rows = tcp_rows(client.peer_address().port(), client.local_address().port());
  if (rows.empty()) return std::nullopt;
  return rows[0];
}

std::optional<pid_t> listener_at(const fibloop::os::Address& address) {
  const bool loopback = address.host().starts_with("127.") || address.host() == "::1";
  const auto rows = tcp_rows(address.port(), 0);
  if (!loopback || rows.empty()) return std::nullopt;
  const std::set<pid_t> holders = holders_of(rows[0].inode);
  // Unrelated programs may listen on one port, at different addresses. Then we do not guess.
  for (const TcpSocket& row : rows) {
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

std::optional<pid_t> listener_among(pid_t process) {
  const std::vector<TcpSocket> listeners = tcp_rows(0, 0);
  for (const pid_t member : family_of(process)) {
    for (const TcpSocket& row : listeners) {
      if (holds(member, row.inode)) return member;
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
    for (const fs::path& thread : proc_entries(member, "task")) {
      std::string status;
      std::getline(std::ifstream(thread / "stat"), status);
      if (status.find(") R ") != std::string::npos) return true;
    }
  }
  return false;
}

bool has_unread_eventfd(pid_t process) {
  for (const fs::path& file : proc_entries(process, "fdinfo")) {
    std::ifstream info(file);
    for (std::string word; info >> word;) {
      if (word == "eventfd-count:" && info >> word && word != "0") return true;
    }
  }
  return false;
}

std::size_t segments_received(const fibloop::os::Socket& socket) {
  LongTcpInfo info{};
  socklen_t size = sizeof info;
  ::getsockopt(socket.number(), IPPROTO_TCP, TCP_INFO, &info, &size);
  return info.data_segments_in;
}

}  // namespace bench::check
