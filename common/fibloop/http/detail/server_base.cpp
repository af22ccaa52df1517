#include <fibloop/http/detail/server_base.hpp>

#include <fibloop/async/combinators.hpp>
#include <fibloop/async/spawn.hpp>
#include <fibloop/io/basic_stream.hpp>

namespace fibloop::http::detail {

Promise<> ServerBase::wait_for_the_end() {
  return unfinished.wait().on_settled([self = shared_from_this()](const Outcome<void>& outcome) {
    if (!outcome.ok()) {
      self->abort();
      return uncancellable(self->unfinished.wait()).then([] { throw Cancelled(); });
    }
    if (self->stalled_clients_ == 0) return resolved();
    throw TimedOut(
        fmt::format("the server has shut down, but {} of its clients did not take all "
                    "that was sent to them",
                    self->stalled_clients_));
  });
}

void ServerBase::destroy() {
  shutting_down = true;
  const bool was_cancelled = cancellation_pending();
  abort();
  const bool caller_is_a_handler = !was_cancelled && cancellation_pending();
  if (!in_fiber() || caller_is_a_handler || unfinished.count() == 0) return;
  // This fails only if the loop ends, which unwinds the handlers itself.
  outcome_of([this] { await(uncancellable(unfinished.wait())); });
}

void ServerBase::note_error(const std::exception_ptr& error) {
  if (shutting_down && is_error<PeerStalled>(error)) ++stalled_clients_;
}

}  // namespace fibloop::http::detail
