#include <fibloop/io/listener.hpp>

#include <fibloop/async/event.hpp>
#include <fibloop/async/operation_queue.hpp>
#include <fibloop/io/detail/shared_addresses.hpp>
#include <fibloop/os/acceptor.hpp>
#include <fibloop/os/kernel_queues.hpp>

namespace fibloop {
namespace {

detail::ServerSocket listen_at(const os::Address& address, int backlog) {
  const auto listen = [backlog](const os::Address& at, os::Socket::Port port) {
    return os::Socket::listen(at, backlog, port);
  };
  return detail::open_together(address, {"stream", listen});
}

}  // namespace

class Listener::State : public std::enable_shared_from_this<State> {
 public:
  State(detail::ServerSocket listening, const ListenerOptions& options)
      : address_(listening.socket.local_address()),
        acceptor_(std::in_place, std::move(listening.socket), Loop::current().descriptor_ceiling(),
                  options.spare_descriptors),
        claim_(std::move(listening.claim)),
        backlog_(options.backlog),
        max_connections_(options.max_connections),
        accepts_({"a client on socket", acceptor_->socket().number()}) {}

  const os::Address& address() const { return address_; }

  void serve(Function<void(Connection)> handler) {
    require_unused();
    handler_ = std::move(handler);
    update_watcher();
  }

  Operation<Connection> accept() {
    require_unused();
    const auto attempt = [this]() -> std::optional<Connection> {
      if (!acceptor_) throw Cancelled();
      std::optional<Connection> client = has_room() ? try_accept() : std::nullopt;
      update_watcher(/*attempting=*/!client);
      return client;
    };
    return accepts_.operation<Connection>(attempt, [this] {
      if (!handler_ && accepts_.size() == 0) watcher_ = {};
    });
  }

  Promise<> drain() {
    thread_.require("a Listener");
    Promise<> closed = closed_.wait();
    if (!left_to_drain_) left_to_drain_ = backlog_ + 1;
    hand_on_clients(*left_to_drain_);
    return closed;
  }

  void close() {
    thread_.require("a Listener");
    watcher_ = {};
    retry_ = {};
    claim_.reset();
    acceptor_.reset();
    accepts_.cancel_all();
    closed_.set();
  }

 private:
  /// Gives its place back when it closes.
  class CountedSocket final : public SocketTransport {
   public:
    CountedSocket(os::Socket socket, State& listener)
        : SocketTransport(std::move(socket)), listener_(listener.weak_from_this()) {
      ++listener.open_connections_;
    }
    ~CountedSocket() override {
      if (const auto listener = listener_.lock()) {
        --listener->open_connections_;
        if (Loop::existing() != nullptr) listener->update_watcher();
      }
    }

   private:
    std::weak_ptr<State> listener_;
  };

  // Enough to keep up with a burst, yet those who are connected get their turn as well.
  static constexpr int accepts_per_tick = 64;

  void require_unused() {
    thread_.require("a Listener");
    if (wanted()) throw std::logic_error("this listener has a handler or a waiting accept already");
  }

  bool wanted() { return handler_ || accepts_.has_waiter(); }
  bool has_room() const {
    return acceptor_ && open_connections_ < max_connections_ && !retry_.active() &&
           !Loop::current().closing();
  }

  /// Watches the socket while a client is wanted and has room. `attempting` says that an accept
  /// wants one, although it is not in the line yet.
  void update_watcher(bool attempting = false) {
    if (!(attempting || wanted()) || !has_room()) {
      watcher_ = {};
    } else if (!watcher_.active()) {
      watcher_ = Loop::current().watch(acceptor_->socket().number(), os::Direction::read,
                                       [this] { hand_on_clients(accepts_per_tick); });
    }
  }

  void hand_on_clients(int most) {
    const auto self = shared_from_this();  // The handler may destroy the listener.
    accepts_.retry();
    for (; most > 0 && handler_ && has_room() && left_to_drain_ != 0; --most) {
      std::optional<Connection> client = try_accept();
      if (!client) break;
      handler_(std::move(*client));
    }
    update_watcher();
    if (!left_to_drain_ || !acceptor_) return;
    if (left_to_drain_ == 0 || !wanted() || !os::has_input(acceptor_->socket().number())) close();
  }

  std::optional<Connection> try_accept() {
    std::optional<os::Socket> socket = acceptor_->try_accept();
    if (acceptor_->full()) {
      retry_ = Loop::current().after(os::Acceptor::retry_delay, [this] { update_watcher(); });
    }
    if (!socket) return std::nullopt;
    if (left_to_drain_) --*left_to_drain_;
    if (max_connections_ == ListenerOptions{}.max_connections) {
      return std::make_unique<SocketTransport>(std::move(*socket));
    }
    return std::make_unique<CountedSocket>(std::move(*socket), *this);
  }

  os::Address address_;
  std::optional<os::Acceptor> acceptor_;
  std::shared_ptr<const void> claim_;
  int backlog_;
  std::size_t max_connections_;
  std::size_t open_connections_ = 0;
  Function<void(Connection)> handler_;
  OperationQueue accepts_;
  Handle watcher_;
  Handle retry_;
  std::optional<int> left_to_drain_;  // Counted, or clients that keep coming would keep it open.
  Event closed_;
  ThreadCheck thread_;
};

Listener::Listener(const os::Address& address, const ListenerOptions& options)
    : state_(std::make_shared<State>(listen_at(address, options.backlog), options)) {}

Listener::Listener(os::Socket socket, const ListenerOptions& options)
    : state_(std::make_shared<State>(detail::ServerSocket{std::move(socket)}, options)) {}

Listener::Listener(Listener&&) noexcept = default;

Listener& Listener::operator=(Listener other) noexcept {
  state_.swap(other.state_);
  return *this;
}

Listener::~Listener() { close(); }

const os::Address& Listener::address() const { return state_->address(); }

void Listener::serve(Function<void(Connection)> handler) { state_->serve(std::move(handler)); }

Operation<Connection> Listener::accept() { return state_->accept(); }

Promise<> Listener::drain() { return state_->drain(); }

void Listener::close() {
  if (state_) state_->close();
}

}  // namespace fibloop
