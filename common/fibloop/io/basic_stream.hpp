// The engine of every stream: it reads when there is input, buffers and merges writes, and applies
// backpressure. Stream and AsyncSocket are built on it; derive from it for the leanest connections.
#pragma once

#include <cstdint>
#include <exception>
#include <limits>
#include <memory>
#include <string>
#include <string_view>
#include <system_error>

#include <fibloop/io/transport.hpp>
#include <fibloop/loop/loop.hpp>
#include <fibloop/os/kernel_queues.hpp>

namespace fibloop {

struct StreamLimits {
  std::uint32_t read_size = 64 * 1024;        ///< The most in one data event; at most 64 KiB.
  std::uint32_t high_water_mark = 64 * 1024;  ///< Unsent bytes at which `write` says to wait.
  std::uint32_t hard_cap = 16 * 1024 * 1024;  ///< Unsent bytes beyond which the stream fails.
};

/// A stream has given up on a peer that did not take its output. The code is `timed_out`.
struct PeerStalled : std::system_error {
  explicit PeerStalled(std::size_t lost_bytes);
};

enum class WriteResult {
  ok,
  full,    ///< The bytes are kept, but write no more until the drain event.
  closed,  ///< The bytes are dropped: the stream has ended, closed or failed.
};

/// Events come from the loop, never from inside a method: data, then end once, then close once and
/// last; on failure error, then close. An exception from the data, end or drain event is a failure.
/// While idle it holds no buffer. It starts paused.
///
/// Destroying it closes it with no event. Do that in `handle_close`, or outside its own events.
class BasicStream {
 public:
  static constexpr std::chrono::seconds default_patience{30};

  explicit BasicStream(Connection connection, StreamLimits limits = {});
  BasicStream(const BasicStream&) = delete;
  BasicStream& operator=(const BasicStream&) = delete;
  virtual ~BasicStream();

  /// Unread input stays in the kernel, which in time makes the peer wait.
  void pause();
  void resume();

  /// Queues bytes. All that a callback and its reactions write goes out in one system call.
  WriteResult write(std::string_view bytes) { return write({}, bytes); }
  /// Queues two pieces. Large ones go out together, without being copied.
  WriteResult write(std::string_view head, std::string_view body);
  /// Sends what is queued now, as far as the kernel takes it; say, before a long computation.
  void flush();

  /// Flushes, and then tells the peer that no more will come. It closes when its input ends too.
  void end_output();
  /// Flushes, gives the peer time to take it all, and then closes. Further input is discarded. The
  /// stream fails with PeerStalled if the peer takes nothing for `patience`. By default that is
  /// `default_patience` on a socket, and for ever on a pipe.
  void end(Delay patience);
  void end();
  /// Like `end`, for output that is not whole. In the end it resets the connection, so that the
  /// peer can tell. It overrides an `end` that the peer has not been told of yet.
  void break_off();
  /// For output that only its end marks as whole. Unless `end` or `end_output` is called, the
  /// connection is reset, even if the program is killed.
  void require_end();
  /// Closes now. If anything is queued, it is discarded and the connection reset. Safe to repeat.
  void close();
  /// Closes now, with an error event first.
  void fail(std::exception_ptr error);
  /// Hands the connection on, as to another protocol, and closes. No bytes may wait in it.
  Connection detach();

  bool closed() const { return connection_ == nullptr; }
  bool writable() const { return !closed() && !output_ending_; }
  bool input_ended() const { return input_ended_; }
  /// Whether a drain event is due.
  bool full() const { return full_; }
  std::size_t queued() const;
  /// Whether bytes wait for the peer to make room, here or in the kernel.
  bool owes_output() const;
  /// Null once it is closed.
  Transport* transport() const { return connection_.get(); }
  /// Who is at the other end; `os::Address()` for a pipe, and once it is closed. A Stream and an
  /// AsyncSocket still know it then.
  virtual os::Address peer_address() const;

 protected:
  /// `bytes` is never empty, and lasts only for the call.
  virtual void handle_data(std::string_view bytes) = 0;
  /// The peer has sent its last byte. It may still be reading.
  virtual void handle_end() { end(); }
  /// After a write returned `full`: everything queued has gone out.
  virtual void handle_drain() {}
  virtual void handle_error(std::exception_ptr /*error*/) {}
  virtual void handle_close() {}
  /// The idle limit has passed. This fails the stream if it owes output, and otherwise ends it.
  virtual void handle_idle();
  /// The last moment at which it has its transport. This is no event: it is called from `close`.
  virtual void before_close() {}
  /// Whether it has read bytes that its user has not taken, which `detach` would lose.
  virtual bool holds_input() const { return false; }

  /// Has `handle_idle` called whenever there has been no progress for `limit`, or up to a quarter
  /// more. Progress is input, or output that the peer takes after it had to wait. Input that we
  /// were too slow to read counts too. `Duration::max()` is no limit, and `end` replaces it.
  void set_idle_limit(Delay limit);
  /// Whether `end` has been called, and will give up on a peer that stalls.
  bool ends_in_time() const { return end_called_ && idle_timer_.active(); }
  /// Starts the idle time again.
  void note_progress() { progressed_ = true; }

  /// Like `write`, but the hard cap does not apply.
  void write_any_size(std::string_view bytes);
  /// Whether waiting for input is no reason for the loop to keep going.
  void read_in_background(bool background) { reader_.set_background(background); }
  void lift_hard_cap() { limits_.hard_cap = std::numeric_limits<std::uint32_t>::max(); }
  /// From now on a reset fails the stream even while it is paused, or after the end of its input.
  /// Unread input is then lost. The select backend cannot do this.
  void fail_on_reset() { fails_on_reset_ = true; }
  /// Makes it `full`, so that a drain event comes when all that is queued has gone out.
  void request_drain();
  /// Forgets what is queued, and stays open.
  void discard_output();
  /// Whether all that was ever written has gone out.
  bool output_complete() const { return !output_lost_ && queued() == 0 && !lacks_its_end(); }
  bool lacks_its_end() const { return end_required_ && !output_ending_; }
  /// Has the loop take the stream a step further, after the current callback.
  void schedule();
  void require_own_thread() const { thread_.require("a stream"); }

 private:
  struct Outbox;

  Outbox& outbox();
  void stop_reading();
  void check_for_reset();
  void reset_unless_complete();
  void read();
  bool fits_in_batch(std::size_t size) const;
  void add_to_batch(std::string_view head, std::string_view body);
  void write_slowly(std::string_view head, std::string_view body, std::size_t cap);
  void write_directly(std::string_view& head, std::string_view& body);
  void add_to_backlog(std::size_t size);
  void proceed();
  void finish_output();
  void linger();
  void limit_stall(Delay limit);
  bool check_progress(os::SendQueue& before);
  void give_up();
  template <typename Step>
  void guarded(Step step);

  Connection connection_;
  Handle reader_;  // Watches for input, or with `only_watching_errors_` for a reset.
  Handle idle_timer_;
  std::unique_ptr<Outbox> outbox_;
  StreamLimits limits_;
  ThreadCheck thread_;
  bool input_ended_ : 1 = false;
  bool end_called_ : 1 = false;     // From then on, input is discarded.
  bool output_ending_ : 1 = false;  // `end` or `end_output` was called.
  bool output_ended_ : 1 = false;
  bool end_required_ : 1 = false;
  bool output_lost_ : 1 = false;
  bool full_ : 1 = false;
  bool fails_on_reset_ : 1 = false;
  bool only_watching_errors_ : 1 = false;
  bool progressed_ : 1 = false;  // Since the idle timer last looked.
};

}  // namespace fibloop
