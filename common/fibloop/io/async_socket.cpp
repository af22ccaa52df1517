#include <fibloop/io/async_socket.hpp>

#include <fibloop/async/fiber.hpp>

namespace fibloop {

/// Turns a stream's events into the outcomes of reads and writes.
class AsyncSocket::Engine final : public detail::OwnedStream {
 public:
  static constexpr std::size_t piece_size = std::size_t{64} * 1024;

  Engine(Connection connection, StreamLimits limits) : OwnedStream(std::move(connection), limits) {}

  Promise<std::string> receive() {
    if (reader_ && reader_->pending()) throw std::logic_error("two tasks read one socket at once");
    Promise<std::string> promise = reader_.emplace().promise();
    reader_->on_cancel([this] { read_in_background(true); });
    if (unread_.empty()) {
      resume();
      read_in_background(false);
    }
    serve_reader();
    return promise;
  }

  Promise<> send(std::string bytes) {
    if (writer_ && writer_->pending()) throw std::logic_error("two tasks write one socket at once");
    Promise<> promise = writer_.emplace().promise();
    unsent_ = std::make_unique<Unsent>(Unsent{std::move(bytes)});
    serve_writer();
    return promise;
  }

  bool busy_writing() const { return full() || unsent_ != nullptr; }

 private:
  struct Unsent {
    std::string bytes;
    std::size_t offset = 0;
  };

  // The watcher stays on between reads, which saves two system calls a request. If input comes
  // while nobody reads, it waits in `unread_`, and only then does the stream pause.
  void handle_data(std::string_view bytes) override {
    unread_ += bytes;
    serve_reader();
    if (!unread_.empty()) pause();
  }
  void handle_end() override { serve_reader(); }
  void handle_drain() override { serve_writer(); }
  void handle_error(std::exception_ptr error) override { error_ = std::move(error); }
  void handle_evicted() override { handle_closed(); }
  void handle_closed() override {
    if (!error_) error_ = closed_error();
    serve_reader();
    serve_writer();
  }

  void handle_orphaned() override {
    if (reader_) reader_->promise().cancel();
    if (unsent_ && writer_->pending()) {  // Nobody waits for this `send`, but its bytes must go.
      lift_hard_cap();
      write(std::string_view(unsent_->bytes).substr(unsent_->offset));
      writer_->resolve();
    }
    unsent_.reset();
    OwnedStream::handle_orphaned();
  }

  void serve_reader() {
    if (!reader_ || !reader_->pending()) return;
    if (!unread_.empty() || input_ended()) {
      reader_->resolve(std::exchange(unread_, {}));
    } else if (error_) {
      reader_->reject(error_);
    } else {
      return;
    }
    reader_.reset();
    read_in_background(true);
  }

  void serve_writer() {
    if (!unsent_) return;
    while (writer_->pending() && writable() && !full() && unsent_->offset < unsent_->bytes.size()) {
      const auto piece = std::string_view(unsent_->bytes).substr(unsent_->offset, piece_size);
      unsent_->offset += piece.size();
      write(piece);
    }
    if (closed() && !error_) return;  // The close event is on its way, with the cause.
    if (!writable()) writer_->reject(error_ ? error_ : closed_error());
    if (!full()) writer_->resolve();
    if (!writer_->pending()) unsent_.reset();
  }

  static std::exception_ptr closed_error() {
    return std::make_exception_ptr(
        std::system_error(std::make_error_code(std::errc::not_connected), "use a closed socket"));
  }

  std::string unread_;
  std::unique_ptr<Unsent> unsent_;
  std::optional<Deferred<std::string>> reader_;
  std::optional<Deferred<>> writer_;
  std::exception_ptr error_;
};

AsyncSocket::AsyncSocket(Connection connection, StreamLimits limits)
    : engine_(std::make_unique<Engine>(std::move(connection), limits).release()) {}

Promise<std::string> AsyncSocket::receive() { return engine().receive(); }

std::string AsyncSocket::read() { return await(receive()); }

Promise<> AsyncSocket::send(std::string bytes) { return engine().send(std::move(bytes)); }

void AsyncSocket::write(std::string_view bytes) {
  // The usual case needs no promise: a small write with room to spare.
  Engine& socket = engine();
  if (bytes.size() <= Engine::piece_size && !socket.busy_writing()) {
    if (socket.write(bytes) == WriteResult::ok) return;
    bytes = {};
  }
  await(send(std::string(bytes)));
}

BasicStream& AsyncSocket::stream() { return engine(); }

AsyncSocket::Engine& AsyncSocket::engine() {
  if (!engine_) throw std::logic_error("cannot use an AsyncSocket that was moved from");
  return static_cast<Engine&>(*engine_);
}

}  // namespace fibloop
