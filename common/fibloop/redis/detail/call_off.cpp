#include <fibloop/redis/detail/call_off.hpp>

#include <fibloop/async/combinators.hpp>
#include <fibloop/async/coroutine.hpp>
#include <fibloop/async/events.hpp>

namespace fibloop::redis::detail {
namespace {

/// Cancelling this leaves the reply alone.
Promise<> settled(const Promise<Reply>& reply) {
  return shield(reply.on_settled([](const Outcome<Reply>& /*outcome*/) {}));
}

/// Ends once the command has its reply: nil, or an item that came first.
Promise<> unblock(Promise<Reply> reply, Promise<Reply> id,
                  std::shared_ptr<ConnectionManager> shared) {
  const Reply client = co_await id;
  while (reply.pending()) {
    const Reply found = co_await ask(*shared, "CLIENT", "UNBLOCK", client.integer());
    if (found.integer() == 1) break;
    co_await sleep(std::chrono::milliseconds(1));  // It, or its reply, is still on its way.
  }
  co_await settled(reply);
}

/// Ends once the command's reply has settled. Throws ConnectionLost if the server does not help.
Promise<> end_wait(TakingCommand command, std::shared_ptr<ConnectionManager> shared) {
  if (!command.reply.pending()) co_return;

  // A blocking connection is not used again, because a late UNBLOCK could hit its next command.
  const std::unique_ptr<Wire> wire = command.kind.blocks ? command.sent_on->release() : nullptr;
  const Promise<> answered =
      wire ? unblock(command.reply, wire->id, shared) : settled(command.reply);
  try {
    co_await patient_timeout(answered, shared->options().connect_limit);
  } catch (const std::exception& failure) {
    if (!command.reply.pending()) co_return;
    command.reply.cancel();
    throw ConnectionLost(
        fmt::format("a cancelled command could not be called off: {}", failure.what()));
  }
}

Promise<Reply> call_off(TakingCommand command) {
  const std::shared_ptr<ConnectionManager> shared = command.shared.lock();
  if (!shared) co_return co_await command.reply;  // It was settled when the client went.
  if (command.reply.pending() && !command.sent_on->is_open()) {  // It has not been sent.
    command.reply.cancel();
    throw Cancelled();
  }
  co_await end_wait(command, shared);
  Reply taken = co_await command.reply;
  if (taken.is_nil()) throw Cancelled();
  co_return taken;
}

}  // namespace

Promise<Reply> call_off_if_cancelled(TakingCommand command) {
  const Promise<Reply> reply = shield(command.reply);
  return reply.catch_error<Cancelled>([command = std::move(command)](const Cancelled& /*request*/) {
    return uncancellable(call_off(command));
  });
}

}  // namespace fibloop::redis::detail
