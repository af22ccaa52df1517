#include <fibbench/timeline/client.hpp>

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cerrno>
#include <thread>
#include <utility>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <fibloop/os/error.hpp>

namespace bench::timeline {
namespace {

namespace os = fibloop::os;
using namespace std::chrono_literals;

/// On loopback Linux buffers megabytes. With small segments it buffers little, and a client that
/// does not read soon holds the server's writes up.
os::Socket connect_with_small_buffers(const os::Address& server) {
  const int type = SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC;
  os::Socket socket(
      os::Descriptor(os::checked(::socket(server.family(), type, 0), "open a socket")));
  set_option(socket, IPPROTO_TCP, TCP_MAXSEG, 536);
  set_option(socket, IPPROTO_TCP, TCP_NODELAY, 1);
  // The server's buffer grows with each segment that we acknowledge, so have room for only a few.
  set_option(socket, SOL_SOCKET, SO_RCVBUF, 1024);
  // The kernel remembers each pair of addresses. After heavy traffic, such as a benchmark's, it
  // starts with a large buffer for that pair. So come from a loopback address that has no history.
  if (server.host().starts_with("127.")) {
    const pid_t id = ::getpid();
    const auto source =
        os::Address::parse(fmt::format("127.{}.{}.{}:0", 1 + id / 65536, id / 256 % 256, id % 256));
    os::checked(::bind(socket.number(), source.data(), source.size()), "bind a client's socket");
  }
  if (::connect(socket.number(), server.data(), server.size()) < 0 && errno != EINPROGRESS) {
    os::throw_errno("connect");
  }
  return socket;
}

std::string_view trimmed(std::string_view line) {
  line.remove_prefix(std::min(line.find_first_not_of(" \t\r"), line.size()));
  return line.substr(0, line.find_last_not_of(" \t\r") + 1);
}

}  // namespace

Client::Client(Recorder& recorder) : recorder_(recorder) {
  tell("connects");
  try {
    connection_.emplace(connect_with_small_buffers(recorder.server().address()));
  } catch (const std::system_error& error) {
    end("fails: " + error.code().message());
  }
}

void Client::ask(const std::vector<int>& numbers) {
  send(fmt::format("{}\n", fmt::join(numbers, "\n")));
}

void Client::send(std::string_view bytes) {
  if (!connected()) return;
  std::size_t requests = 0;
  std::string request;
  for (const char byte : bytes) {
    if (byte != '\n') {
      if (line_.size() < 40) line_ += byte;
    } else if (const std::string line = std::exchange(line_, ""); !trimmed(line).empty()) {
      ++requests;
      request = trimmed(line);
    }
  }
  if (requests > 1) {
    expect(requests, fmt::format("sends {} requests at once", requests));
  } else if (requests == 1 && request.find_first_not_of("0123456789") == std::string::npos) {
    expect(1, fmt::format("asks for fibonacci({})", request));
  } else if (requests == 1) {
    expect(1, fmt::format("sends \"{}\"", request));
  }
  unsent_ += bytes;
}

void Client::finish() {
  if (!connected() || std::exchange(finished_, true)) return;
  tell("has no more to send");
  ::shutdown(connection_->socket().number(), SHUT_WR);  // The next read shows any failure.
}

void Client::stop_reading() {
  if (!connected() || !std::exchange(reading_, false)) return;
  constexpr std::size_t count = 6000;
  expect(count, fmt::format("sends {} requests, and stops reading", count));
  // Errors are the longest replies that cost nothing.
  for (std::size_t sent = 0; sent < count; ++sent) unsent_ += "x\n";
}

void Client::read_again() {
  if (connected() && !std::exchange(reading_, true)) tell("reads again");
}

void Client::leave() {
  if (connected()) end(unanswered() ? "gives up" : "leaves");
}

void Client::crash() {
  if (!connected()) return;
  Connection connection = std::move(*connection_);
  end("crashes, which resets its connection");
  connection.reset();
  owed_ = 0;
}

std::string Client::exchange() {
  std::string replies;
  if (!connected()) return replies;
  try {
    if (has_unsent()) unsent_.erase(0, connection_->send(unsent_, 0s));
    constexpr std::size_t most_at_once = 65536;
    while (reading_ && replies.size() < most_at_once) {
      const std::optional<std::string> reply = connection_->read_line(0s);
      if (!reply) break;
      replies += *reply + '\n';
      receive(*reply);
      if (!connected()) return replies;
    }
    if (connection_->ended()) {
      end(finished_ ? "leaves" : "finds its connection closed");
    } else if (connection_->unread().size() > most_at_once) {
      end("gives up on a reply that never ends");
    }
  } catch (const std::system_error& error) {
    end("fails: " + error.code().message());
  }
  return replies;
}

void Client::receive(const std::string& reply) {
  if (unanswered()) {
    --owed_;
  } else if (std::exchange(line_, "").empty()) {  // A server may answer a line before its end.
    recorder_.notice("The server sent a reply that nobody had asked for.");
    return end(fmt::format("gets {:.60} without asking, and gives up", reply));
  }
  ++received_;
  if (unanswered()) return;
  // A server traces a write after making it, and the reply should not show before that.
  std::this_thread::sleep_for(200us);
  recorder_.cue(Entry::Phase::ends, lane_, "", "");
  const std::size_t count = std::exchange(received_, 0);
  tell(count > 1 ? fmt::format("has all {} replies", count) : fmt::format("gets {:.60}", reply));
}

void Client::expect(std::size_t replies, std::string_view how) {
  if (unanswered()) {
    tell(how);
  } else {
    recorder_.cue(Entry::Phase::begins, lane_, "asking", fmt::format("client {} {}", name_, how));
  }
  owed_ += replies;
}

void Client::tell(std::string_view what) {
  recorder_.cue(Entry::Phase::instant, lane_, "client", fmt::format("client {} {}", name_, what));
}

void Client::end(std::string_view how) {
  recorder_.cue(Entry::Phase::ends, lane_, "", "");
  tell(how);
  connection_.reset();
}

}  // namespace bench::timeline
