#include <fibloop/io/datagram_socket.hpp>

#include <sys/socket.h>

#include <cerrno>
#include <vector>

#include <fibloop/async/operation_queue.hpp>
#include <fibloop/io/detail/shared_addresses.hpp>
#include <fibloop/os/error.hpp>
#include <fibloop/os/socket.hpp>
#include <fibloop/os/socket_file.hpp>
#include <fibloop/trace/trace.hpp>

namespace fibloop {
namespace {

os::Socket open_datagram_socket(const os::Address& address, std::string_view operation) {
  const int type = SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC;
  return os::Socket(os::Descriptor(os::checked(::socket(address.family(), type, 0), operation)));
}

os::Socket bind_datagram_socket(const os::Address& address, os::Socket::Port port) {
  const std::string operation = "receive datagrams on " + address.to_string();
  os::Socket socket = open_datagram_socket(address, operation);
  if (port == os::Socket::Port::shared) socket.share_port();
  os::bind_socket(socket.number(), address, operation);
  return socket;
}

}  // namespace

class DatagramSocket::State {
 public:
  /// `peer` is `os::Address()` unless the socket is connected.
  State(detail::ServerSocket opened, const os::Address& peer)
      : address_(opened.socket.local_address()),
        peer_(peer),
        socket_(std::move(opened.socket)),
        claim_(std::move(opened.claim)),
        receivers_({"a datagram on socket", socket_->number()}),
        senders_({"room on socket", socket_->number()}) {}
  // As in `return DatagramSocket::connect(peer).send(bytes)`.
  ~State() { senders_.begin_all(); }

  const os::Address& address() const { return address_; }
  const os::Address& peer() const { return peer_; }
  bool connected() const { return peer_.size() > 0; }
  void require_own_thread() const { thread_.require("a DatagramSocket"); }

  // A datagram that is there already is taken at once. A flood cannot starve the loop for that:
  // the tick's budget counts waits that end at once too.
  Operation<Datagram> receive() {
    receivers_.retry();  // Those who wait come first.
    const auto attempt = [this] {
      if (!socket_) throw Cancelled();
      std::optional<Datagram> datagram = try_receive();
      if (!datagram) wait_for_input();
      return datagram;
    };
    return receivers_.operation<Datagram>(
        attempt, [this] { read_watcher_.set_background(receivers_.size() == 0); });
  }

  Operation<> send(std::string bytes, const os::Address& receiver) {
    auto attempt = [this, bytes = std::move(bytes), receiver]() -> std::optional<Value<void>> {
      if (!socket_) throw Cancelled();
      if (!write_watcher_.active() && try_send(bytes, receiver)) return Value<void>();
      wait_for_room();
      return std::nullopt;
    };
    return senders_.operation<void>(std::move(attempt), [this] {
      if (senders_.size() == 0) write_watcher_ = {};
    });
  }

  void close() {
    receivers_.cancel_all();
    senders_.cancel_all();
    read_watcher_ = {};
    write_watcher_ = {};
    claim_.reset();
    socket_.reset();
  }

 private:
  // The watcher stays on between receives, which saves two system calls a datagram. It goes off
  // when one comes that nobody waits for.
  void wait_for_input() {
    if (read_watcher_.active()) return read_watcher_.set_background(false);
    read_watcher_ = Loop::current().watch(socket_->number(), os::Direction::read, [this] {
      if (!receivers_.has_waiter()) return read_watcher_.cancel();
      read_watcher_.set_background();
      receivers_.retry();
    });
  }

  // While the watcher is on, new sends get in line behind those that wait.
  void wait_for_room() {
    if (senders_.size() == max_waiting_sends) {
      throw std::length_error(
          fmt::format("{} datagrams wait to be sent already: await them", max_waiting_sends));
    }
    if (write_watcher_.active()) return;
    write_watcher_ = Loop::current().watch(socket_->number(), os::Direction::write, [this] {
      write_watcher_ = {};
      senders_.retry();
    });
  }

  std::optional<Datagram> try_receive() {
    // Not the loop's read buffer, which a stream's data listener may be looking at.
    thread_local std::vector<char> buffer(max_size);
    sockaddr_storage storage;
    socklen_t sender_size = sizeof storage;
    auto* const sender = reinterpret_cast<sockaddr*>(&storage);
    // With MSG_TRUNC the result is the datagram's real size, even if it did not fit.
    const ssize_t size = ::recvfrom(socket_->number(), buffer.data(), buffer.size(), MSG_TRUNC,
                                    sender, &sender_size);
    if (size < 0 && errno == EAGAIN) return std::nullopt;
    if (size < 0) throw_receive_error(errno);
    if (size > std::ssize(buffer)) {
      throw std::length_error(
          fmt::format("dropped a datagram of {} bytes: the most is {}", size, max_size));
    }
    trace::note("reads a datagram of {} bytes from socket {}", size, socket_->number());
    return Datagram{std::string(buffer.data(), size), os::Address(*sender, sender_size)};
  }

  bool try_send(std::string_view bytes, const os::Address& receiver) {
    // A connected socket knows its route, and naming the peer would have it looked up again.
    const bool to_peer = connected() && receiver == peer_;
    if (::sendto(socket_->number(), bytes.data(), bytes.size(), MSG_NOSIGNAL,
                 to_peer ? nullptr : receiver.data(), to_peer ? 0 : receiver.size()) >= 0) {
      trace::note("writes a datagram of {} bytes to socket {}", bytes.size(), socket_->number());
      return true;
    }
    // No event says when a Unix socket other than the peer has room, and one that never reads
    // would hold up the datagrams for all the others.
    if (errno == EAGAIN && (to_peer || address_.is_ip())) return false;
    throw_send_error(errno, bytes.size(), receiver);
  }

  [[noreturn]] void throw_receive_error(int error) const {
    throw std::system_error(
        error, std::generic_category(),
        "receive a datagram from " + (connected() ? peer_.to_string() : "anyone"));
  }

  [[noreturn]] void throw_send_error(int error, std::size_t size,
                                     const os::Address& receiver) const {
    std::string operation = fmt::format("send {} bytes from {} to {}", size, address_.to_string(),
                                        receiver.to_string());
    if (error == EMSGSIZE) throw std::length_error(operation + ": too large for one datagram");
    if (error == EAGAIN) operation += ", whose queue is full";
    throw std::system_error(error, std::generic_category(), operation);
  }

  os::Address address_;
  os::Address peer_;
  std::optional<os::Socket> socket_;
  std::shared_ptr<const void> claim_;
  OperationQueue receivers_;
  OperationQueue senders_;
  Handle read_watcher_;
  Handle write_watcher_;
  ThreadCheck thread_;
};

DatagramSocket DatagramSocket::bind(const os::Address& address) {
  // Port 0 is what a client asks for, and the answers must reach the loop that has sent.
  const bool is_client = address.is_ip() && address.port() == 0;
  const auto open = is_client ? detail::open_alone : detail::open_together;
  return DatagramSocket(
      std::make_unique<State>(open(address, {"datagram", bind_datagram_socket}), os::Address()));
}

DatagramSocket DatagramSocket::connect(const os::Address& peer) {
  const std::string operation = "connect to " + peer.to_string();
  os::Socket socket = open_datagram_socket(peer, operation);
  if (peer.is_unix()) {
    // The peer cannot answer a socket that has no name. Binding to none has the kernel pick one.
    const sockaddr unnamed{.sa_family = AF_UNIX};
    os::checked(::bind(socket.number(), &unnamed, sizeof unnamed.sa_family), operation);
  }
  os::checked(::connect(socket.number(), peer.data(), peer.size()), operation);
  return DatagramSocket(std::make_unique<State>(detail::ServerSocket{std::move(socket)}, peer));
}

DatagramSocket::DatagramSocket(std::unique_ptr<State> state) : state_(std::move(state)) {}

DatagramSocket::DatagramSocket(DatagramSocket&&) noexcept = default;

DatagramSocket& DatagramSocket::operator=(DatagramSocket other) noexcept {
  state_.swap(other.state_);
  return *this;
}

DatagramSocket::~DatagramSocket() = default;

const os::Address& DatagramSocket::address() const { return state().address(); }

Operation<Datagram> DatagramSocket::receive() { return state().receive(); }

Operation<> DatagramSocket::send_to(std::string_view bytes, const os::Address& receiver) {
  return state().send(std::string(bytes), receiver);
}

Operation<> DatagramSocket::send(std::string_view bytes) {
  if (!state().connected()) {
    throw std::logic_error("this DatagramSocket has no peer: use send_to, or make it with connect");
  }
  return state_->send(std::string(bytes), state_->peer());
}

void DatagramSocket::close() { state().close(); }

DatagramSocket::State& DatagramSocket::state() const {
  if (!state_) throw std::logic_error("cannot use a DatagramSocket that was moved from");
  state_->require_own_thread();
  return *state_;
}

}  // namespace fibloop
