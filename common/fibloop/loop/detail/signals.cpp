#include <fibloop/loop/detail/signals.hpp>

#include <sys/eventfd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <stdexcept>

#include <fmt/format.h>

namespace fibloop::detail {
namespace {

struct Route {
  std::atomic<int> bell = -1;
  std::atomic<bool> caught = false;
};
std::array<Route, NSIG> routes;  // Signals belong to the process, not to a thread.

void catch_signal(int signal) {
  const int interrupted_errno = errno;
  routes[signal].caught = true;
  ::eventfd_write(routes[signal].bell, 1);
  errno = interrupted_errno;
}

[[noreturn]] void refuse_signal(int signal) {
  throw std::invalid_argument(fmt::format("signal {} cannot be caught", signal));
}

}  // namespace

void Signals::add(int signal, Key listener) {
  if (!subscriptions_.contains(signal)) {
    if (signal <= 0 || signal >= NSIG) refuse_signal(signal);
    if (int nobody = -1; !routes[signal].bell.compare_exchange_strong(nobody, bell_)) {
      throw std::logic_error(fmt::format("another thread's loop listens for signal {}", signal));
    }
    routes[signal].caught = false;
    struct sigaction action{};
    struct sigaction earlier{};
    action.sa_handler = catch_signal;
    action.sa_flags = SA_RESTART;
    if (::sigaction(signal, &action, &earlier) < 0) {
      routes[signal].bell = -1;
      refuse_signal(signal);
    }
    subscriptions_[signal].earlier = earlier;
  }
  subscriptions_[signal].listeners.push_back(listener);
}

void Signals::remove(int signal, Key listener) {
  Subscription& subscription = subscriptions_.at(signal);
  std::erase_if(subscription.listeners, [&](Key key) { return key.id == listener.id; });
  if (!subscription.listeners.empty()) return;
  ::sigaction(signal, &subscription.earlier, nullptr);
  routes[signal].bell = -1;
  subscriptions_.erase(signal);
}

bool Signals::any_caught() const {
  return std::ranges::any_of(subscriptions_,
                             [](const auto& entry) { return routes[entry.first].caught.load(); });
}

void Signals::collect(std::uint64_t first_new_id, std::deque<Key>& due) {
  for (const auto& [signal, subscription] : subscriptions_) {
    const std::vector<Key>& listeners = subscription.listeners;
    if (!routes[signal].caught || listeners.front().id >= first_new_id) continue;
    routes[signal].caught = false;
    for (const Key listener : listeners) {
      if (listener.id < first_new_id) due.push_back(listener);
    }
  }
}

}  // namespace fibloop::detail
