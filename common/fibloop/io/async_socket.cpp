#include <fibloop/io/async_socket.hpp>

#include <fibloop/async/fiber.hpp>
#include <fibloop/async/wait_queue.hpp>
#include <fibloop/io/detail/input_buffer.hpp>

namespace fibloop {

namespace {

using detail::ReadRequest;
using Extent = detail::InputBuffer::Extent;
using MaybeItem = std::optional<std::string>;

ReadRequest line_request(std::size_t max_size, LastLine last) {
  return {.kind = ReadRequest::Kind::line,
          .max_size = max_size,
          .delimiter = "\n",
          .needs_delimiter = last == LastLine::needs_ending};
}

ReadRequest until_request(std::string_view delimiter, std::size_t max_size) {
  if (delimiter.empty()) {
    throw std::invalid_argument(R"(the delimiter is empty; for a NUL, write std::string(1, '\0'))");
  }
  return {.kind = ReadRequest::Kind::until, .max_size = max_size, .delimiter = delimiter};
}

ReadRequest exact_request(std::size_t size, std::size_t max_size) {
  return {.kind = ReadRequest::Kind::exactly, .max_size = max_size, .size = size};
}

/// Whether a fiber is running that an `await` of a settled promise would neither pause nor cancel.
bool fiber_may_go_on() {
  const detail::FiberTask* const fiber = detail::FiberTask::current_or_outside();
  return fiber != nullptr && !fiber->state().cancel_requested() &&
         detail::Scheduler::spend_budget();
}

}  // namespace

/// Turns a stream's events into the outcomes of reads and writes.
class AsyncSocket::Engine final : public detail::OwnedStream {
 public:
  static constexpr std::size_t piece_size = std::size_t{64} * 1024;

  Engine(Connection connection, StreamLimits limits)
      : OwnedStream(std::move(connection), limits),
        bytes_reader_({"input on socket", transport()->number()}),
        item_reader_({"input on socket", transport()->number()}),
        writers_({"room on socket", transport()->number()}),
        closers_({"the close of socket", transport()->number()}) {
    bytes_reader_.on_cancel([this] { read_in_background(true); });
    item_reader_.on_cancel([this] { read_in_background(true); });
  }

  using BasicStream::require_own_thread;

  /// `T` is std::string or MaybeItem.
  template <typename T>
  Promise<T> receive(ReadRequest request) {
    if (has_reader()) throw std::logic_error("two tasks read one socket at once");
    try {
      if (const std::optional<Extent> extent = find(request)) {
        PutBack put_back = prepare_put_back(*extent);
        return resolved(take<T>(*extent), std::move(put_back));
      }
    } catch (...) {
      return rejected<T>(std::current_exception());
    }
    delimiter_ = request.delimiter;
    request.delimiter = delimiter_;
    input_->trim();
    resume();
    read_in_background(false);
    return reader<T>().wait(request);
  }

  /// The same in a fiber. Most lines of a batch have arrived already, and need no promise.
  template <typename T>
  T await_input(const ReadRequest& request) {
    if (!input_->unread().empty() && !has_reader() && fiber_may_go_on()) {
      if (const std::optional<Extent> extent = find(request)) return input_->take<T>(*extent);
    }
    return await(receive<T>(request));
  }

  /// The usual case needs no waiting: a small write, with nobody ahead and room to spare.
  /// Returns false if the caller must `send` what is left of `bytes`, even if that is nothing.
  bool try_write(std::string_view& bytes) {
    if (closing_) return false;
    if (bytes.size() > piece_size || full() || !writers_.empty() || !unsent().empty()) return false;
    return write(std::exchange(bytes, {})) == WriteResult::ok;
  }

  Promise<> send(std::string bytes) {
    if (closing_) return rejected(closed_error());
    // After `try_write` has taken the bytes, all that is left is to wait for room.
    const bool only_waits = bytes.empty() && writable() && writers_.empty();
    return join_writers({.bytes = std::move(bytes), .begun = only_waits});
  }

  Promise<> flush_all() {
    if (!writers_.empty() || !unsent().empty()) return join_writers({.is_flush = true});
    return make_promise([this](Deferred<>& flush) { settle_at_drain(std::move(flush)); });
  }

  Promise<> close_when_sent() {
    closing_ = true;
    Promise<> promise = closers_.wait();
    serve_writers();
    return promise;
  }

 private:
  struct Send {
    std::string bytes{};
    bool begun = false;     // Its bytes have moved on to `sending_`.
    bool is_flush = false;  // It has no bytes, and waits for those of the sends before it.
  };

  // Reading. The watcher stays on between reads, which saves two system calls a request. If input
  // comes while nobody reads, it waits in `input_`, and only then does the stream pause.

  /// A read that loses a race never takes its item, which goes back with the ending that it had.
  struct PutBack {
    void operator()(const MaybeItem& item) const {
      if (item) (*this)(*item);
    }
    void operator()(const std::string& item) const {
      const std::shared_ptr<detail::InputBuffer> buffer = input.lock();
      if (!buffer) return;  // The socket has gone.
      buffer->put_back(item + ending);
      engine->serve_reader();
    }
    std::weak_ptr<detail::InputBuffer> input;
    Engine* engine;
    std::string ending;
  };

  template <typename T>
  WaitQueue<T, ReadRequest>& reader() {
    if constexpr (std::is_same_v<T, MaybeItem>) {
      return item_reader_;
    } else {
      return bytes_reader_;
    }
  }
  bool has_reader() const { return !bytes_reader_.empty() || !item_reader_.empty(); }
  bool at_end() const { return input_ended() && input_->unread().empty(); }

  /// Gives nothing if the item has not arrived yet, and throws if it never will.
  std::optional<Extent> find(const ReadRequest& request) {
    const std::optional<Extent> extent = input_->find(request, heard_end_ || at_end());
    if (!extent && done_) std::rethrow_exception(error_for_caller());
    return extent;
  }

  PutBack prepare_put_back(Extent extent) {
    return {input_, this, std::string(input_->unread().substr(extent.size, extent.ending))};
  }

  template <typename T>
  T take(Extent extent) {
    if (at_end()) return {};
    return input_->take<T>(extent);
  }

  void handle_data(std::string_view bytes) override {
    input_->append(bytes);
    if (!has_reader()) return pause();
    serve_reader();
  }

  void handle_end() override {
    heard_end_ = true;
    serve_reader();
  }

  void serve_reader() {
    if (!bytes_reader_.empty()) serve<std::string>();
    if (!item_reader_.empty()) serve<MaybeItem>();
  }

  template <typename T>
  void serve() {
    try {
      const std::optional<Extent> extent = find(reader<T>().front());
      if (!extent) return;
      Deferred<T> result = reader<T>().pop();
      result.on_unclaimed(prepare_put_back(*extent));
      result.resolve(take<T>(*extent));
    } catch (...) {
      reader<T>().reject_all(std::current_exception());
    }
    read_in_background(true);
  }

  // Writing. Bytes pass through three places. A send waits for its turn in `writers_`. Then its
  // bytes move to `sending_`, and from there to the stream's buffer, a piece at a time as that
  // drains. Its promise resolves when the last piece is in the buffer and there is room for more.

  Promise<> join_writers(Send send) {
    if (writers_.size() == max_waiting_sends) {
      return rejected(std::length_error(
          fmt::format("{} sends wait on this socket already: await them", max_waiting_sends)));
    }
    Promise<> promise = writers_.wait(std::move(send));
    serve_writers();
    return promise;
  }

  void handle_drain() override {
    for (Deferred<>& flush : std::exchange(flushes_, {})) flush.resolve();
    serve_writers();
  }

  void serve_writers() {
    if (done_) return settle_writers_for_good();
    bool advanced = true;
    while (advanced && !closed()) advanced = advance_first_writer();
    if (closed()) return;  // The close event is on its way, with the cause.
    if (!writable() && !writers_.empty()) writers_.reject_all(closed_error());
    if (closing_ && writers_.empty() && unsent().empty()) end();
  }

  /// Returns false if nothing can be done until the next drain event.
  bool advance_first_writer() {
    // With nobody left to slow down, all that remains is queued at once.
    const bool must_wait = writable() && full() && attended();
    const bool can_write = writable() && !must_wait;
    if (!unsent().empty()) {
      if (can_write) write_piece();
      return can_write;
    }
    if (writers_.empty()) return false;

    Send& first = writers_.front();
    if (first.is_flush) {
      settle_at_drain(writers_.pop());
    } else if (!first.begun && can_write) {
      first.begun = true;
      start_sending(std::move(first.bytes));
    } else if (first.begun && !must_wait) {
      writers_.resolve_one();
    } else {
      return false;
    }
    return true;
  }

  std::string_view unsent() const { return std::string_view(sending_).substr(sent_); }

  void start_sending(std::string bytes) {
    sending_.swap(bytes);  // An assignment might keep the old, large buffer.
    sent_ = 0;
  }

  void write_piece() {
    const std::string_view piece = unsent().substr(0, piece_size);
    sent_ += piece.size();
    write(piece);
    if (unsent().empty()) start_sending("");
  }

  void settle_at_drain(Deferred<> flush) {
    std::erase_if(flushes_, [](const Deferred<>& earlier) { return !earlier.pending(); });
    flushes_.push_back(std::move(flush));
    if (done_) settle_writers_for_good();
    if (!closed()) request_drain();
  }

  // Ending.

  void handle_unattended() override {
    bytes_reader_.reject_all(cancellation());
    item_reader_.reject_all(cancellation());
    // Whoever cancels a send and then drops the socket has given up on that peer.
    const bool given_up = writers_.empty() && !closing_ && !transport()->is_standard_output();
    if (given_up) start_sending("");
    lift_hard_cap();
    serve_writers();
    if (!closed()) OwnedStream::handle_unattended();
  }

  void handle_fork(bool in_child) override {
    OwnedStream::handle_fork(in_child);
    if (!in_child) return;
    start_sending("");
    writers_.reject_all(cancellation());
  }

  void handle_error(std::exception_ptr error) override {
    error_ = error;
    unseen_error() = std::move(error);
  }

  void wrap_up() override {
    done_ = true;
    serve_reader();
    serve_writers();
  }

  void settle_writers_for_good() {
    const bool all_went_out = !error_ && output_complete() && unsent().empty() && writers_.empty();
    for (Deferred<>& flush : std::exchange(flushes_, {})) {
      if (all_went_out) flush.resolve();
      if (flush.pending()) flush.reject(error_for_caller());
    }
    if (all_went_out) closers_.resolve_all();
    if (!closers_.empty()) closers_.reject_all(error_for_caller());
    if (!writers_.empty()) writers_.reject_all(error_for_caller());
  }

  std::exception_ptr error_for_caller() {
    if (!Loop::current().closing()) unseen_error() = nullptr;  // Then no caller would resume.
    return error_ ? error_ : closed_error();
  }

  static std::exception_ptr closed_error() {
    return std::make_exception_ptr(
        std::system_error(std::make_error_code(std::errc::not_connected), "use a closed socket"));
  }

  // One reader at most waits, in the queue for its type of result.
  WaitQueue<std::string, ReadRequest> bytes_reader_;
  WaitQueue<MaybeItem, ReadRequest> item_reader_;
  std::string delimiter_;  // That reader's.
  std::shared_ptr<detail::InputBuffer> input_ = std::make_shared<detail::InputBuffer>();
  WaitQueue<void, Send> writers_;
  std::string sending_;
  std::size_t sent_ = 0;
  std::vector<Deferred<>> flushes_;  // Those whose bytes are all in the stream.
  WaitQueue<> closers_;
  std::exception_ptr error_;
  bool heard_end_ = false;  // The input has ended, and none of it was discarded.
  bool closing_ = false;    // `close` was called.
  bool done_ = false;       // The close event has come.
};

AsyncSocket::AsyncSocket(Connection connection, StreamLimits limits)
    : engine_(new Engine(std::move(connection), limits)) {}

Promise<std::string> AsyncSocket::receive() { return engine().receive<std::string>({}); }

std::string AsyncSocket::read() { return engine().await_input<std::string>({}); }

Promise<MaybeItem> AsyncSocket::receive_line(std::size_t max_size, LastLine last) {
  return engine().receive<MaybeItem>(line_request(max_size, last));
}

MaybeItem AsyncSocket::read_line(std::size_t max_size, LastLine last) {
  return engine().await_input<MaybeItem>(line_request(max_size, last));
}

Promise<MaybeItem> AsyncSocket::receive_until(std::string_view delimiter, std::size_t max_size) {
  return engine().receive<MaybeItem>(until_request(delimiter, max_size));
}

MaybeItem AsyncSocket::read_until(std::string_view delimiter, std::size_t max_size) {
  return engine().await_input<MaybeItem>(until_request(delimiter, max_size));
}

Promise<std::string> AsyncSocket::receive_exactly(std::size_t size, std::size_t max_size) {
  return engine().receive<std::string>(exact_request(size, max_size));
}

std::string AsyncSocket::read_exactly(std::size_t size, std::size_t max_size) {
  return engine().await_input<std::string>(exact_request(size, max_size));
}

Promise<> AsyncSocket::send(std::string bytes) {
  std::string_view rest = bytes;
  if (engine().try_write(rest)) return resolved();
  bytes.resize(rest.size());  // All of it, or none.
  return engine().send(std::move(bytes));
}

void AsyncSocket::write(std::string_view bytes) {
  if (!engine().try_write(bytes)) await(engine().send(std::string(bytes)));
}

Promise<> AsyncSocket::flush() { return engine().flush_all(); }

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
