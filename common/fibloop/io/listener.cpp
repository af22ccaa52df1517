#include <fibloop/io/listener.hpp>

#include <fibloop/async/event.hpp>
#include <fibloop/async/wait_queue.hpp>
#include <fibloop/io/detail/shared_addresses.hpp>
#include <fibloop/os/acceptor.hpp>
#include <fibloop/os/has_input.hpp>

namespace fibloop {

class Listener::State : public std::enable_shared_from_this<State> {
 public:
  State(detail::ListeningSocket listening, const ListenerOptions& options)
      : address_(listening.socket.local_address()),
        acceptor_(std::in_place, std::move(listening.socket), Loop::current().descriptor_ceiling(),
                  options.spare_descriptors),
        file_(std::move(listening.file)),
        backlog_(options.backlog),
        max_connections_(options.max_connections),
        waiter_({"a client on socket", acceptor_->socket().number()}) {
    waiter_.on_cancel([this] { update_watcher(); });
  }

  const os::Address& address() const { return address_; }

  void serve(Function<void(Connection)> handler) {
    require_unused();
    handler_ = std::move(handler);
    update_watcher();
  }

  Promise<Connection> accept() {
    require_unused();
    if (!acceptor_) return rejected<Connection>(Cancelled());
    Promise<Connection> promise = waiter_.wait();
    if (!unclaimed_.empty()) {
      give_to_waiter(std::move(unclaimed_.front()));
      unclaimed_.pop_front();
    } else if (has_room()) {
      accept_one();
    }
    update_watcher();
    return promise;
  }

  Promise<> drain() {
    thread_.require("a Listener");
    Promise<> closed = closed_.wait();
    if (!left_to_drain_) left_to_drain_ = backlog_ + 1;
    accept_backlog();
    return closed;
  }

  void close() {
    thread_.require("a Listener");
    watcher_ = {};
    retry_ = {};
    drain_retry_ = {};
    file_.reset();
    acceptor_.reset();
    waiter_.reject_all(Cancelled());
    unclaimed_.clear();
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

  void require_unused() const {
    thread_.require("a Listener");
    if (wanted()) throw std::logic_error("this listener has a handler or a waiting accept already");
  }

  bool wanted() const { return handler_ || !waiter_.empty(); }
  bool has_room() const {
    return acceptor_ && open_connections_ < max_connections_ && !retry_.active();
  }

  void update_watcher() {
    if (!wanted() || !has_room()) {
      watcher_ = {};
    } else if (!watcher_.active()) {
      watcher_ = Loop::current().watch(acceptor_->socket().number(), os::Direction::read, [this] {
        const auto self = shared_from_this();  // The handler may destroy the listener.
        for (int left = accepts_per_tick; left > 0 && wanted() && has_room(); --left) {
          if (!accept_one()) break;
        }
        update_watcher();
      });
    }
  }

  void accept_backlog() {
    const auto self = shared_from_this();  // The handler may destroy the listener.
    while (acceptor_ && wanted() && left_to_drain_ > 0 &&
           os::has_input(acceptor_->socket().number())) {
      if (!has_room()) {
        drain_retry_ =
            Loop::current().after(os::Acceptor::retry_delay, [this] { accept_backlog(); });
        return;
      }
      accept_one();
    }
    close();
  }

  bool accept_one() {
    std::optional<os::Socket> socket = acceptor_->try_accept();
    if (acceptor_->full()) {
      retry_ = Loop::current().after(os::Acceptor::retry_delay, [this] { update_watcher(); });
    }
    if (!socket) return false;
    if (left_to_drain_) --*left_to_drain_;
    Connection connection = max_connections_ == ListenerOptions{}.max_connections
                                ? std::make_unique<SocketTransport>(std::move(*socket))
                                : std::make_unique<CountedSocket>(std::move(*socket), *this);
    if (handler_) {
      handler_(std::move(connection));
    } else {
      give_to_waiter(std::move(connection));
    }
    return true;
  }

  /// An `accept` that loses a race never takes its client, who is kept for the next one.
  void give_to_waiter(Connection connection) {
    Deferred<Connection> waiter = waiter_.pop();
    waiter.on_unclaimed([weak = weak_from_this()](Connection client) {
      const std::shared_ptr<State> self = weak.lock();
      if (!self) return;
      if (self->waiter_.empty()) return self->unclaimed_.push_front(std::move(client));
      self->give_to_waiter(std::move(client));
      self->update_watcher();
    });
    waiter.resolve(std::move(connection));
  }

  os::Address address_;
  std::optional<os::Acceptor> acceptor_;
  std::shared_ptr<const void> file_;
  int backlog_;
  std::size_t max_connections_;
  std::size_t open_connections_ = 0;
  Function<void(Connection)> handler_;
  WaitQueue<Connection> waiter_;
  std::list<Connection> unclaimed_;
  Handle watcher_;
  Handle retry_;
  std::optional<int> left_to_drain_;  // Counted, or clients that keep coming would keep it open.
  Handle drain_retry_;
  Event closed_;
  ThreadCheck thread_;
};

Listener::Listener(const os::Address& address, const ListenerOptions& options)
    : state_(std::make_shared<State>(detail::open_listening_socket(address, options.backlog),
                                     options)) {}

Listener::Listener(os::Socket socket, const ListenerOptions& options)
    : state_(std::make_shared<State>(detail::ListeningSocket{std::move(socket)}, options)) {}

Listener::Listener(Listener&&) noexcept = default;

Listener& Listener::operator=(Listener other) noexcept {
  state_.swap(other.state_);
  return *this;
}

Listener::~Listener() { close(); }

const os::Address& Listener::address() const { return state_->address(); }

void Listener::serve(Function<void(Connection)> handler) { state_->serve(std::move(handler)); }

Promise<Connection> Listener::accept() { return state_->accept(); }

Promise<> Listener::drain() { return state_->drain(); }

void Listener::close() {
  if (state_) state_->close();
}

}  // namespace fibloop
