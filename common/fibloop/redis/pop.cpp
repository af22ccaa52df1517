#include <fibloop/redis/pop.hpp>

#include <algorithm>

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

/// `taken` is the key, and then one item or an array of them. A set's item is a member and a score.
Promise<Reply> put_back(const Reply& taken, Kind kind, Channel& shared) {
  const auto* const several = std::get_if<std::vector<Reply>>(&taken[1].data);
  if (kind == Kind::sorted_set_pop) {
    std::vector<Word> words{"ZADD", taken[0].text(), "NX"};
    if (several == nullptr) {
      words.insert(words.end(), {taken[2].text(), taken[1].text()});
    } else {
      for (const Reply& item : *several)
        words.insert(words.end(), {item[1].text(), item[0].text()});
    }
    return ask_with(shared, words);
  }
  std::vector<Word> words{kind == Kind::left_pop ? "LPUSH" : "RPUSH", taken[0].text()};
  const std::span<const Reply> items = several != nullptr ? *several : std::span(&taken[1], 1);
  for (const Reply& item : items) words.emplace_back(item.text());
  std::reverse(words.begin() + 2, words.end());  // The last one taken goes back first.
  return ask_with(shared, words);
}

Promise<Reply> call_off(Promise<Reply> reply, Kind kind, Channel* own,
                        std::shared_ptr<Channel> shared) {
  // The connection is not used again, because a late UNBLOCK could hit its next command.
  if (const std::unique_ptr<Wire> wire = reply.pending() ? own->release() : nullptr) {
    try {
      co_await timeout(unblock(reply, wire->id, shared), own->options().connect_limit);
    } catch (const std::exception& failure) {
      wire->lose(fmt::format("a cancelled pop could not be called off: {}", failure.what()));
    }
  }
  reply.cancel();  // If it is still pending, it has not been sent.
  Reply taken = co_await reply;
  try {
    if (!taken.is_nil()) co_await put_back(taken, kind, *shared);
  } catch (const std::exception&) {
    co_return taken;  // Better late than lost.
  }
  throw Cancelled();
}

}  // namespace

Promise<Reply> lossless_pop(Promise<Reply> reply, Kind kind, Channel* own,
                            std::weak_ptr<Channel> shared) {
  try {
    co_return co_await shield(reply);
  } catch (const Cancelled&) {
    trace::note("calls off a pop");
  }
  if (shared.expired()) co_return co_await reply;  // It was settled when the client went.
  co_return co_await shield(call_off(reply, kind, own, shared.lock()));
}

}  // namespace fibloop::redis::detail
