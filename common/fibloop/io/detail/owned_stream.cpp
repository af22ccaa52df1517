#include <fibloop/io/detail/owned_stream.hpp>

#include <fibloop/async/errors.hpp>
#include <fibloop/loop/detail/scheduler.hpp>
#include <fibloop/os/error.hpp>
#include <fibloop/os/kernel_queues.hpp>
#include <fibloop/os/scope_exit.hpp>

namespace fibloop::detail {
namespace {

bool only_says_that_the_peer_left(const std::exception_ptr& error) {
  try {
    std::rethrow_exception(error);
  } catch (const std::exception& failure) {
    return os::is_disconnect(failure);
  } catch (...) {
    return false;
  }
}

}  // namespace

OwnedStream::OwnedStream(Connection connection, StreamLimits limits)
    : BasicStream(std::move(connection), limits),
      is_standard_output_(transport()->is_standard_output()) {
  Scheduler::add(*this);
}

bool OwnedStream::attended() const { return owned_ && !Loop::current().closing(); }

void OwnedStream::disown() {
  owned_ = false;
  if (had_close_event_) {
    report_unseen_error();
    delete this;
  } else if (!closed()) {
    handle_unattended();
  }
}

os::Address OwnedStream::peer_address() const {
  return last_peer_ ? *last_peer_ : BasicStream::peer_address();
}

// A program asks who the peer was when it logs a failure, and by then the socket has gone.
void OwnedStream::before_close() {
  if (owned_ || loop_waits_for_output_)
    last_peer_ = std::make_unique<os::Address>(transport()->peer_address());
}

// The event may make the owner let go, so the stream is deleted only after it.
void OwnedStream::handle_close() {
  const os::ScopeExit afterwards([this] {
    had_close_event_ = true;
    if (!attended()) report_unseen_error();
    if (!owned_) delete this;
  });
  wrap_up();
}

void OwnedStream::handle_unattended() {
  flush();
  if (lacks_its_end()) break_off();
  if (closed()) return;
  // `end` shuts a socket down for every process that shares it, and then lingers for a moment.
  // A loop that is ending spends that time only where unread input would cause a reset.
  const bool may_skip_lingering =
      Loop::current().closing() && !os::has_input(transport()->number());
  if (shared_by_fork_ ? queued() == 0 : may_skip_lingering && !owes_output()) return close();
  // Whoever reads our standard output may take as long as they like, as `less` does.
  if (!ends_in_time()) end(is_standard_output_ ? Delay(Duration::max()) : Delay(default_patience));
}

void OwnedStream::send_output() {
  if (had_close_event_) return report_unseen_error();
  if (!closed()) handle_unattended();
  loop_waits_for_output_ = owes_output();
  schedule();  // The loop has dropped all its jobs, and one may have been this stream's.
}

void OwnedStream::handle_fork(bool in_child) {
  shared_by_fork_ = true;
  if (in_child) discard_output();  // The parent sends it.
}

void OwnedStream::report_unseen_error() {
  if (!error_ || error_seen_) return;
  mark_error_seen();
  report(error_);
}

void OwnedStream::report(const std::exception_ptr& error) const {
  if (is_standard_output_) return report_lost_standard_output(error);
  if (loop_waits_for_output_) {
    report_unobserved(error,
                      "the last output to " + peer_address().to_string() + ", which may be lost");
  } else if (is_error<PeerStalled>(error)) {
    log_error(error, "a connection that was ending");
  } else if (!only_says_that_the_peer_left(error)) {
    report_unobserved(error);
  }
}

}  // namespace fibloop::detail
