#include <fibloop/redis/detail/call_off.hpp>

#include <algorithm>

#include <fibloop/async/combinators.hpp>
#include <fibloop/async/coroutine.hpp>
#include <fibloop/async/events.hpp>
#include <fibloop/io/detail/patient_timeout.hpp>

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

/// `taken` is the key, and then one item or an array of them. A set's item is a member and a score.
Promise<Reply> put_back(const Reply& taken, Takes takes, ConnectionManager& shared) {
  const auto* const several = std::get_if<std::vector<Reply>>(&taken[1].data);
  if (takes == Takes::scored_member) {
    std::vector<Word> words{"ZADD", taken[0].text(), "NX"};
    if (several == nullptr) {
      words.insert(words.end(), {taken[2].text(), taken[1].text()});
    } else {
      for (const Reply& item : *several) {
        words.insert(words.end(), {item[1].text(), item[0].text()});
      }
    }
    return ask_with(shared, words);
  }
  std::vector<Word> words{takes == Takes::list_head ? "LPUSH" : "RPUSH", taken[0].text()};
  const std::span<const Reply> items = several != nullptr ? *several : std::span(&taken[1], 1);
  for (const Reply& item : items) words.emplace_back(item.text());
  std::reverse(words.begin() + 2, words.end());  // The last one taken goes back first.
  return ask_with(shared, words);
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
  if (command.kind.takes == Takes::for_good) co_return taken;
  try {
    co_await put_back(taken, command.kind.takes, *shared);
  } catch (const std::exception&) {
    co_return taken;  // Better late than lost.
  }
  throw Cancelled();
}

}  // namespace

Promise<Reply> call_off_if_cancelled(TakingCommand command) {
  struct Shared {
    Deferred<Reply> result{WaitReason{"an item from Redis"}};
    bool calling_off = false;
  };
  const auto state = std::make_shared<Shared>();
  command.reply
      .on_settled([state](Outcome<Reply> outcome) {
        if (!state->calling_off) state->result.settle(std::move(outcome));
      })
      .detach();
  if (command.kind.takes != Takes::for_good) {  // It may also arrive just after a race is decided.
    state->result.on_unclaimed(
        [takes = command.kind.takes, weak = command.shared](const Reply& taken) {
          const auto shared = weak.lock();
          if (shared && !taken.is_nil()) put_back(taken, takes, *shared).detach();
        });
  }
  state->result.on_cancel_request([weak = std::weak_ptr(state), command = std::move(command)] {
    const auto state = weak.lock();
    state->calling_off = true;
    call_off(command)
        .on_settled([state](Outcome<Reply> outcome) { state->result.settle(std::move(outcome)); })
        .detach();
  });
  return state->result.promise();
}

}  // namespace fibloop::redis::detail
