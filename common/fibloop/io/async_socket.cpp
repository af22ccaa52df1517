#include <fibloop/io/async_socket.hpp>

#include <fibloop/async/operation_queue.hpp>
#include <fibloop/async/spawn.hpp>
#include <fibloop/async/wait_queue.hpp>
#include <fibloop/io/detail/input_buffer.hpp>

namespace fibloop {

using detail::InputBuffer;
using detail::Search;
using MaybeItem = InputBuffer::MaybeItem;

/// Turns a stream's events into the outcomes of reads and writes.
class AsyncSocket::Engine final : public detail::OwnedStream {
 public:
  Engine(Connection connection, StreamLimits limits)
      : OwnedStream(std::move(connection), limits),
        readers_({"input on socket", transport()->number()}),
        writers_({"room on socket", transport()->number()}) {}

  using BasicStream::require_own_thread;

  /// `take(input, ended)` is one of the InputBuffer's ways to take a T.
  template <typename T, typename Take>
  Operation<T> receive(Take take) {
    return readers_.operation<T>(
        [this, take = std::move(take)]() mutable -> std::optional<T> {
          if (!readers_.empty()) throw std::logic_error("two tasks read one socket at once");
          std::optional<T> item = take(input_, at_end());
          if (!item) wait_for_input();
          return item;
        },
        [this] { read_in_background(readers_.size() == 0); });
  }

  /// A line that has arrived, for a fiber that need neither give way nor hear of a cancellation.
  std::optional<MaybeItem> try_read_line(std::size_t max_size) {
    if (!in_fiber() || readers_.has_waiter() || !detail::Scheduler::spend_budget()) return {};
    if (cancellation_pending()) return {};
    Search search{Search::Kind::line, max_size};
    return input_.take_until("\n", search, /*ended=*/false);
  }

  Operation<> send(std::string&& bytes) {
    return writers_.operation<void>(
        [this, bytes = std::move(bytes)]() -> std::optional<Value<void>> {
          if (!try_send(bytes)) return std::nullopt;
          return Value<void>();
        });
  }

  /// A flush waits behind earlier sends, as a send of no bytes, and then for the drain event.
  Promise<> flush_when_sent() {
    writers_.begin_all();
    const auto attempt = [this]() -> std::optional<Promise<>> {
      if (writable() && !try_send("")) return std::nullopt;
      return wait_for_drain();
    };
    return writers_.operation<Promise<>>(attempt).then([](Promise<> drained) { return drained; });
  }

  /// Queues the bytes if there is room. Throws if there never will be.
  bool try_send(std::string_view bytes) {
    if (!writable() || (full() && !closing_)) return wait_for_room();
    write_any_size(bytes);
    return !closed();
  }

  Promise<> close_when_sent() {
    queue_waiting_sends();
    end();
    Promise<> closed = flushes().until_close.wait();
    if (wrapped_up_) settle_flushes_for_good();
    return closed;
  }

 private:
  /// Only a socket that somebody flushes or closes needs these.
  struct Flushes {
    explicit Flushes(int socket)
        : until_drain({"room on socket", socket}), until_close({"the close of socket", socket}) {}

    WaitQueue<> until_drain;
    WaitQueue<> until_close;
  };

  // Reading. The watcher stays on between reads, which saves two system calls a request. If input
  // comes while nobody reads, it waits in `input_`, and only then does the stream pause.

  bool at_end() const { return heard_end_ || (input_ended() && input_.unread().empty()); }

  bool holds_input() const override { return !input_.unread().empty(); }

  void wait_for_input() {
    if (wrapped_up_) std::rethrow_exception(error_for_caller());
    input_.trim();
    resume();
    read_in_background(false);
  }

  void handle_data(std::string_view bytes) override {
    input_.append(bytes);
    if (!readers_.has_waiter()) return pause();
    read_in_background(true);  // Unless the reader needs more.
    readers_.retry();
  }

  void handle_end() override {
    heard_end_ = true;
    readers_.retry();
  }

  // Writing. A send waits in `writers_` while the stream is full, and then joins its queue whole.

  /// Returns false, for a send that has to wait.
  bool wait_for_room() {
    if (closed() && !wrapped_up_) return false;  // The close event is on its way, with the cause.
    if (!writable()) std::rethrow_exception(error_for_caller());
    if (writers_.size() < max_waiting_sends) return false;
    throw std::length_error(
        fmt::format("{} sends wait on this socket already: await them", max_waiting_sends));
  }

  Promise<> wait_for_drain() {
    Promise<> drained = flushes().until_drain.wait();
    if (wrapped_up_) settle_flushes_for_good();
    if (!closed()) request_drain();
    return drained;
  }

  void handle_drain() override {
    if (flushes_) flushes_->until_drain.resolve_all();
    writers_.retry();
  }

  Flushes& flushes() {
    if (!flushes_) {
      const int socket = closed() ? -1 : transport()->number();
      flushes_ = std::make_unique<Flushes>(socket);
    }
    return *flushes_;
  }

  // Ending.

  /// At a close, waiting sends are queued whether or not there is room: no more can follow them.
  void queue_waiting_sends() {
    closing_ = true;
    writers_.retry();
    writers_.begin_all();
  }

  void handle_unattended() override {
    readers_.cancel_all();
    queue_waiting_sends();
    if (!closed()) OwnedStream::handle_unattended();
  }

  void handle_fork(bool in_child) override {
    OwnedStream::handle_fork(in_child);
    if (in_child) writers_.cancel_all();
  }

  void handle_error(std::exception_ptr error) override { keep_error(std::move(error)); }

  void wrap_up() override {
    wrapped_up_ = true;
    readers_.retry();
    writers_.retry();
    if (flushes_) settle_flushes_for_good();
  }

  void settle_flushes_for_good() {
    for (WaitQueue<>* const waiters : {&flushes_->until_drain, &flushes_->until_close}) {
      if (!kept_error() && output_complete()) waiters->resolve_all();
      if (!waiters->empty()) waiters->reject_all(error_for_caller());
    }
  }

  std::exception_ptr error_for_caller() {
    if (!Loop::current().closing()) mark_error_seen();  // Otherwise the caller will never see it.
    if (kept_error()) return kept_error();
    return std::make_exception_ptr(
        std::system_error(std::make_error_code(std::errc::not_connected), "use a closed socket"));
  }

  bool heard_end_ = false;   // The input has ended, and none of it was discarded.
  bool closing_ = false;     // `close` was called, or the owner has let go.
  bool wrapped_up_ = false;  // The close event has come.
  InputBuffer input_;
  OperationQueue readers_;
  OperationQueue writers_;
  std::unique_ptr<Flushes> flushes_;
};

AsyncSocket::AsyncSocket(Connection connection, StreamLimits limits)
    : engine_(new Engine(std::move(connection), limits)) {}

Operation<std::string> AsyncSocket::receive() {
  return engine().receive<std::string>(
      [](InputBuffer& input, bool ended) { return input.take_any(ended); });
}

Operation<MaybeItem> AsyncSocket::receive_line(std::size_t max_size, LastLine last) {
  const auto kind = last == LastLine::needs_ending ? Search::Kind::whole_line : Search::Kind::line;
  return engine().receive<MaybeItem>(
      [search = Search{kind, max_size}](InputBuffer& input, bool ended) mutable {
        return input.take_until("\n", search, ended);
      });
}

// Most lines of a batch have arrived already, and need no operation.
MaybeItem AsyncSocket::read_line(std::size_t max_size, LastLine last, SourceLine place) {
  std::optional<MaybeItem> line = engine().try_read_line(max_size);
  return line ? std::move(*line) : await(receive_line(max_size, last), place);
}

Operation<MaybeItem> AsyncSocket::receive_until(std::string_view delimiter, std::size_t max_size) {
  if (delimiter.empty()) {
    throw std::invalid_argument(R"(the delimiter is empty; for a NUL, write std::string(1, '\0'))");
  }
  return engine().receive<MaybeItem>(
      [search = Search{Search::Kind::until, max_size}, delimiter = std::string(delimiter)](
          InputBuffer& input, bool ended) mutable {
        return input.take_until(delimiter, search, ended);
      });
}

Operation<std::string> AsyncSocket::receive_exactly(std::size_t size, std::size_t max_size) {
  return engine().receive<std::string>([size, max_size](InputBuffer& input, bool ended) {
    return input.take_exactly(size, max_size, ended);
  });
}

Operation<> AsyncSocket::send(std::string bytes) { return engine().send(std::move(bytes)); }

// Most writes find room, and then need neither a copy nor an operation.
void AsyncSocket::write(std::string_view bytes, SourceLine place) {
  if (!cancellation_pending() && engine().try_send(bytes)) return;
  await(send(std::string(bytes)), place);
}

Promise<> AsyncSocket::flush() { return engine().flush_when_sent(); }

Promise<> AsyncSocket::close() { return engine().close_when_sent(); }

os::Address AsyncSocket::peer_address() const { return engine().peer_address(); }

BasicStream& AsyncSocket::stream() { return engine(); }

AsyncSocket::Engine& AsyncSocket::engine() const {
  if (!engine_) throw std::logic_error("cannot use an AsyncSocket that was moved from");
  auto& engine = static_cast<Engine&>(*engine_);
  engine.require_own_thread();
  return engine;
}

}  // namespace fibloop
