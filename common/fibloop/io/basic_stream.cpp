#include <fibloop/io/basic_stream.hpp>

#include <algorithm>
#include <stdexcept>

#include <fibloop/io/detail/send_buffer.hpp>
#include <fibloop/loop/detail/scheduler.hpp>

namespace fibloop {
namespace {

constexpr std::uint32_t largest_read = 64 * 1024;
constexpr std::size_t large_write = 16384;  // Copying this much costs more than a system call.

constexpr int checks_per_idle_limit = 4;
constexpr std::chrono::milliseconds linger_interval{100};
constexpr int most_linger_intervals = 20;

}  // namespace

PeerStalled::PeerStalled(std::size_t lost_bytes)
    : std::system_error(
          std::make_error_code(std::errc::timed_out),
          fmt::format("send the last {} bytes to a peer that does not read", lost_bytes)) {}

/// All that a stream needs only while it has something to send or to report.
struct BasicStream::Outbox final : detail::Job, detail::Recycled {
  explicit Outbox(BasicStream& owner) : stream(owner) {}
  void run() override { stream.proceed(); }
  void drop() override {
    unlink();
    stream.flush();
  }

  BasicStream& stream;
  detail::SendBuffer unsent;
  std::size_t backlog = 0;  // Unsent when the loop last tried, plus all written since.
  Handle writer;
  Handle linger_timer;
  bool heard_while_lingering = false;
  std::exception_ptr error;
};

BasicStream::BasicStream(Connection connection, StreamLimits limits)
    : connection_(std::move(connection)), limits_(limits) {
  if (!connection_) throw std::invalid_argument("a stream needs an open connection");
  limits_.read_size = std::clamp(limits.read_size, connection_->smallest_read(), largest_read);
  const std::uint32_t best_write = std::min(connection_->best_write(), limits.hard_cap / 2);
  limits_.high_water_mark = std::max(limits.high_water_mark, best_write);
  input_ended_ = !connection_->goes(os::Direction::read);
  output_ending_ = output_ended_ = !connection_->goes(os::Direction::write);
}

BasicStream::~BasicStream() { reset_unless_complete(); }

void BasicStream::pause() {
  require_own_thread();
  if (!end_called_) stop_reading();
}

void BasicStream::resume() {
  require_own_thread();
  if (closed() || input_ended_ || (reader_.active() && !only_watching_errors_)) return;
  guarded([this] {
    reader_ = Loop::current().watch(connection_->number(), os::Direction::read, [this] { read(); });
    only_watching_errors_ = false;
  });
}

void BasicStream::stop_reading() {
  if (only_watching_errors_) return;
  if (!fails_on_reset_ || closed() || connection_->socket() == nullptr) return reader_.cancel();
  reader_ = Loop::current().watch_errors(connection_->number(), [this] {
    reader_.cancel();  // A hang-up with no error would be reported again in every tick.
    guarded([this] { check_for_reset(); });
  });
  reader_.set_background();
  only_watching_errors_ = true;
}

void BasicStream::check_for_reset() {
  const std::error_code error = connection_->socket()->error();
  if (error) throw std::system_error(error, "keep a connection");
}

// One read a tick, so that a socket that never runs dry leaves time for the others.
void BasicStream::read() {
  guarded([this] {
    const std::span<char> buffer = detail::Scheduler::read_buffer().first(limits_.read_size);
    const std::optional<std::size_t> count = connection_->try_read(buffer);
    if (!count) return;
    if (*count == 0) {
      // `linger` reads on after the end of input, and such a read does not report a reset.
      if (input_ended_) check_for_reset();
      input_ended_ = true;
      stop_reading();
      if (output_ended_) schedule();
      if (!end_called_) handle_end();
    } else if (end_called_) {
      outbox().heard_while_lingering = true;
    } else {
      note_progress();
      handle_data({buffer.data(), *count});
    }
  });
}

WriteResult BasicStream::write(std::string_view head, std::string_view body) {
  require_own_thread();
  if (fits_in_batch(head.size() + body.size())) {
    add_to_batch(head, body);
  } else {
    write_slowly(head, body, limits_.hard_cap);
  }
  if (!writable()) return WriteResult::closed;
  return full_ ? WriteResult::full : WriteResult::ok;
}

void BasicStream::write_any_size(std::string_view bytes) {
  if (fits_in_batch(bytes.size())) return add_to_batch({}, bytes);
  write_slowly({}, bytes, std::numeric_limits<std::size_t>::max());
}

/// Whether a write only has to join those that the loop is about to send.
bool BasicStream::fits_in_batch(std::size_t size) const {
  return outbox_ && outbox_->is_linked() && writable() && size < large_write &&
         size <= outbox_->unsent.room() && queued() + size <= limits_.hard_cap;
}

void BasicStream::add_to_batch(std::string_view head, std::string_view body) {
  add_to_backlog(head.size() + body.size());
  outbox_->unsent.append(head, body);
}

[[gnu::noinline]] void BasicStream::write_slowly(std::string_view head, std::string_view body,
                                                 std::size_t cap) {
  const std::size_t size = head.size() + body.size();
  if (writable() && size >= large_write) write_directly(head, body);
  const std::size_t left = head.size() + body.size();
  if (writable() && queued() + left > cap) {
    fail(std::make_exception_ptr(std::length_error(fmt::format(
        "more than {} bytes wait to be sent: wait for drain when write says full", cap))));
  }
  if (!writable()) return;

  Outbox& box = outbox();
  box.unsent.make_room(left);
  box.unsent.append(head, body);
  if (!box.writer.active()) schedule();
  // Bytes that went out at once count too, or a producer with a quick peer would never give way.
  add_to_backlog(size);
}

void BasicStream::add_to_backlog(std::size_t size) {
  outbox_->backlog += size;
  if (outbox_->backlog >= limits_.high_water_mark) full_ = true;
}

/// Drops from the pieces what the kernel takes now.
void BasicStream::write_directly(std::string_view& head, std::string_view& body) {
  flush();
  if (closed() || queued() > 0) return;
  guarded([&] {
    const std::size_t count =
        head.empty() ? connection_->try_write(body) : connection_->try_write_both(head, body);
    const std::size_t of_head = std::min(count, head.size());
    head.remove_prefix(of_head);
    body.remove_prefix(count - of_head);
  });
}

void BasicStream::flush() {
  require_own_thread();
  if (queued() == 0) return;
  guarded([this] {
    Outbox& box = *outbox_;
    const std::size_t count = connection_->try_write(box.unsent.bytes());
    box.unsent.drop_front(count);
    if (count > 0 && box.writer.active()) note_progress();
    if (queued() == 0 && box.writer.active()) schedule();
  });
}

void BasicStream::request_drain() {
  full_ = true;
  schedule();
}

void BasicStream::discard_output() {
  if (queued() == 0) return;
  outbox_->unsent.drop_front(queued());
  schedule();
}

void BasicStream::end_output() {
  require_own_thread();
  if (closed()) return;
  output_ending_ = true;
  schedule();
}

void BasicStream::end() {
  require_own_thread();
  if (closed() || end_called_) return;
  end(connection_->socket() != nullptr ? Delay(default_patience) : Delay(Duration::max()));
}

void BasicStream::end(Delay patience) {
  require_own_thread();
  if (closed()) return;
  limit_stall(patience);
  end_called_ = true;
  resume();  // A peer that is stuck sending to us might never read.
  read_in_background(false);
  end_output();
}

void BasicStream::break_off() {
  if (!closed() && !output_ended_) output_lost_ = true;
  end();
}

// The reset is asked for now, and withdrawn at the close. That covers even a crash.
void BasicStream::require_end() {
  require_own_thread();
  if (!writable()) return;
  end_required_ = true;
  if (os::Socket* const socket = connection_->socket()) socket->reset_on_close();
}

/// A peer must never take the start of its input for all of it.
void BasicStream::reset_unless_complete() {
  if (closed()) return;
  output_lost_ = !output_complete();
  os::Socket* const socket = connection_->socket();
  if (socket != nullptr && (output_lost_ || end_required_)) socket->reset_on_close(output_lost_);
}

void BasicStream::close() {
  require_own_thread();
  if (closed()) return;
  before_close();
  reset_unless_complete();
  reader_ = {};
  idle_timer_ = {};
  outbox_.reset();
  connection_.reset();
  schedule();
}

void BasicStream::fail(std::exception_ptr error) {
  if (closed()) return;
  close();
  outbox().error = std::move(error);
}

Connection BasicStream::detach() {
  require_own_thread();
  if (closed() || queued() > 0 || holds_input()) {
    throw std::logic_error("only an open stream with nothing queued or unread can be detached");
  }
  reader_ = {};
  idle_timer_ = {};
  outbox_.reset();
  schedule();
  return std::move(connection_);
}

std::size_t BasicStream::queued() const { return outbox_ ? outbox_->unsent.size() : 0; }

bool BasicStream::owes_output() const {
  const std::size_t half_close = output_ended_ && !output_lost_ ? 1 : 0;
  return queued() > 0 || (!closed() && os::send_queue(connection_->number()).unsent > half_close);
}

os::Address BasicStream::peer_address() const {
  return closed() ? os::Address() : connection_->peer_address();
}

BasicStream::Outbox& BasicStream::outbox() {
  if (!outbox_) outbox_ = std::make_unique<Outbox>(*this);
  return *outbox_;
}

void BasicStream::schedule() {
  if (!outbox().is_linked()) detail::Scheduler::queue_flush(*outbox_);
}

/// Takes the output one step further: send, drain, shut down or report the close.
void BasicStream::proceed() {
  if (closed()) {
    if (std::exception_ptr error = std::exchange(outbox_->error, nullptr)) {
      schedule();
      return handle_error(std::move(error));
    }
    outbox_.reset();
    return handle_close();  // Last, as it may destroy this stream.
  }

  flush();
  if (closed()) return;
  guarded([this] {
    if (queued() > 0 || (output_ending_ && !connection_->try_finish_writing())) {
      outbox_->backlog = queued();
      if (outbox_->writer.active()) return;
      outbox_->writer = Loop::current().watch(connection_->number(), os::Direction::write,
                                              [this] { schedule(); });
      return;
    }
    if (output_ending_) {
      outbox_->writer = {};
      finish_output();
    } else {
      outbox_.reset();
    }
    if (!full_) return;
    full_ = false;
    handle_drain();
  });
}

void BasicStream::finish_output() {
  const bool two_way =
      connection_->goes(os::Direction::read) && connection_->goes(os::Direction::write);
  if (two_way && !output_ended_ && !output_lost_) connection_->shutdown_write();
  output_ended_ = true;
  if (end_called_ ? !two_way || (input_ended_ && !owes_output()) : input_ended_) {
    close();
  } else if (end_called_ && !outbox_->linger_timer.active()) {
    linger();
  }
}

// Closing a socket resets the connection if input is unread or comes later, and the kernel then
// drops what it still holds for the peer. So read on for as long as it holds any, and then until
// the peer closes or falls silent, but not for ever.
void BasicStream::linger() {
  outbox_->heard_while_lingering = false;
  outbox_->linger_timer = Loop::current().every(linger_interval, [this, intervals = 0]() mutable {
    read();  // The loop may have been too busy to look.
    if (closed() || owes_output()) return;
    const bool heard = std::exchange(outbox_->heard_while_lingering, false);
    const bool only_the_half_close_is_open =
        os::send_queue(connection_->number()).unacknowledged <= 1;
    if ((!heard && only_the_half_close_is_open) || ++intervals == most_linger_intervals) close();
  });
}

void BasicStream::set_idle_limit(Delay limit) {
  if (!closed() && !end_called_) limit_stall(limit);
}

// The limit is counted in checks, and not in time. So a slow tick of ours uses up only one check,
// and is not blamed on the peer.
void BasicStream::limit_stall(Delay limit) {
  idle_timer_ = {};
  if (limit >= Delay(Duration::max())) return;
  progressed_ = false;
  auto check = [this, before = os::SendQueue(), quiet_checks = 0]() mutable {
    quiet_checks = check_progress(before) ? 0 : quiet_checks + 1;
    if (closed() || quiet_checks < checks_per_idle_limit) return;
    quiet_checks = 0;
    guarded([this] { end_called_ ? give_up() : handle_idle(); });
  };
  idle_timer_ = Loop::current().every(limit.value / checks_per_idle_limit, check);
  idle_timer_.set_background();
}

/// Whether there has been progress since the last call, at which the kernel had `before`.
bool BasicStream::check_progress(os::SendQueue& before) {
  // Timers run before the poll, so look for ourselves.
  flush();
  if (closed()) return false;
  const bool reading = reader_.active() && !only_watching_errors_ && !end_called_;
  if (reading && os::has_input(connection_->number())) note_progress();

  // The peer's kernel acknowledges some bytes even if its program is stuck, so that counts only if
  // bytes were waiting at the last check. Bytes that have just begun to wait get the whole limit.
  const os::SendQueue now = os::send_queue(connection_->number());
  if (before.unsent > 0 ? now.taken > before.taken : now.unsent > 0) note_progress();
  before = now;

  const bool progressed = progressed_;
  progressed_ = false;
  return progressed;
}

void BasicStream::handle_idle() { owes_output() ? give_up() : end(); }

void BasicStream::give_up() {
  if (!owes_output()) return;
  const std::size_t lost = queued() + os::send_queue(connection_->number()).unsent;
  fail(std::make_exception_ptr(PeerStalled(lost)));
}

template <typename Step>
void BasicStream::guarded(Step step) {
  try {
    step();
  } catch (...) {
    fail(std::current_exception());
  }
}

}  // namespace fibloop
