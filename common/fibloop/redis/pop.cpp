#include <fibloop/redis/pop.hpp>

#include <fibloop/async/combinators.hpp>
#include <fibloop/async/coroutine.hpp>
#include <fibloop/async/events.hpp>

namespace fibloop::redis::detail {
namespace {

/// Ends once the pop has its reply: nil, or an item that came first.
Promise<> unblock(Promise<Reply> reply, Promise<Reply> id, std::shared_ptr<Channel> shared) {
  const Reply client = co_await id;
  while (reply.pending()) {
    const Reply found = co_await ask(*shared, "CLIENT", "UNBLOCK", client.integer());
    if (found.integer() == 1) break;
    co_await sleep(std::chrono::milliseconds(1));  // The pop, or its reply, is still on its way.
  }
  co_await shield(reply);
}

}  // namespace

Promise<Reply> lossless_pop(Promise<Reply> reply, Channel* own, std::weak_ptr<Channel> shared) {
  try {
    co_return co_await shield(reply);
  } catch (const Cancelled&) {
    trace::note("calls off a pop");
  }

  // The channels exist while the reply is pending. The connection is not used again, because a late
  // UNBLOCK could hit its next command.
  if (const std::unique_ptr<Wire> wire = reply.pending() ? own->release() : nullptr) {
    try {
      co_await timeout(unblock(reply, wire->id, shared.lock()), own->options().connect_limit);
    } catch (const std::exception& failure) {
      wire->lose(fmt::format("a cancelled pop could not be called off: {}", failure.what()));
    }
  }
  reply.cancel();  // If it is still pending, it has not been sent.
  Reply item = co_await reply;
  if (item.is_nil()) throw Cancelled();
  co_return item;
}

}  // namespace fibloop::redis::detail
