#include <fibloop/io/owned_stream.hpp>

#include <fibloop/os/scope_exit.hpp>

namespace fibloop::detail {

OwnedStream::OwnedStream(Connection connection, StreamLimits limits)
    : BasicStream(std::move(connection), limits) {
  Loop::current().residents().push_back(*this);
}

void OwnedStream::release() {
  owned_ = false;
  if (retired_) {
    std::default_delete<OwnedStream>()(this);
  } else if (!closed()) {
    handle_orphaned();
  }
}

void OwnedStream::handle_orphaned() {
  flush();
  end();
  if (queued() == 0) return;
  patience_ = Loop::current().every(std::chrono::seconds(30), [this, before = queued()]() mutable {
    flush();
    if (std::exchange(before, queued()) == queued()) close();
  });
}

void OwnedStream::handle_close() { retire(&OwnedStream::handle_closed); }

void OwnedStream::evict() {
  flush();
  close();
  retire(&OwnedStream::handle_evicted);
}

// The last event may release the last owner, so the stream is deleted only after it.
void OwnedStream::retire(void (OwnedStream::*last_event)()) {
  unlink();
  patience_ = {};
  const os::ScopeExit finish([this] {
    retired_ = true;
    if (!owned_) release();
  });
  (this->*last_event)();
}

}  // namespace fibloop::detail
