#include <fibloop/loop/detail/signals.hpp>

#include <sys/eventfd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <mutex>
#include <stdexcept>
#include <thread>

#include <fmt/format.h>

namespace fibloop::detail {
namespace {

// What the handler uses. It may neither lock nor allocate.
constexpr std::size_t most_listening_loops = 1024;
struct BellSlot {
  std::atomic<int> bell = -1;
};
constinit std::array<BellSlot, most_listening_loops> bell_slots;
constinit std::array<std::atomic<unsigned>, NSIG> arrivals{};
constinit std::atomic<int> handlers_running = 0;

void catch_signal(int signal) {
  const int interrupted_errno = errno;
  ++handlers_running;
  ++arrivals[signal];
  for (const BellSlot& slot : bell_slots) {
    if (const int bell = slot.bell; bell >= 0) ::eventfd_write(bell, 1);
  }
  --handlers_running;
  errno = interrupted_errno;
}

void start_ringing(int bell) {
  for (BellSlot& slot : bell_slots) {
    if (int free = -1; slot.bell.compare_exchange_strong(free, bell)) return;
  }
  throw std::length_error(
      fmt::format("at most {} loops can listen for signals", most_listening_loops));
}

void stop_ringing(int bell) {
  for (BellSlot& slot : bell_slots) {
    if (slot.bell == bell) slot.bell = -1;
  }
  // The bell may now be closed and its number reused, so no handler may still have it in hand.
  while (handlers_running > 0) std::this_thread::yield();
}

struct Disposition {
  int listening_loops = 0;
  struct sigaction earlier{};
};
constinit std::mutex dispositions_mutex;
constinit std::array<Disposition, NSIG> dispositions;

bool start_catching(int signal) {
  if (signal <= 0 || signal >= NSIG) return false;
  const std::lock_guard lock(dispositions_mutex);
  Disposition& disposition = dispositions[signal];
  if (disposition.listening_loops == 0) {
    struct sigaction action{};
    action.sa_handler = catch_signal;
    action.sa_flags = SA_RESTART;
    if (::sigaction(signal, &action, &disposition.earlier) < 0) return false;
  }
  ++disposition.listening_loops;
  return true;
}

void stop_catching(int signal) {
  const std::lock_guard lock(dispositions_mutex);
  Disposition& disposition = dispositions[signal];
  if (--disposition.listening_loops == 0) ::sigaction(signal, &disposition.earlier, nullptr);
}

}  // namespace

Signals::Signals(int bell) : bell_(bell) { std::ranges::copy(arrivals, arrivals_seen_.begin()); }

void Signals::add(int signal, Key listener) {
  if (listeners_.empty()) start_ringing(bell_);
  if (!listeners_.contains(signal) && !start_catching(signal)) {
    if (listeners_.empty()) stop_ringing(bell_);
    throw std::invalid_argument(fmt::format("signal {} cannot be caught", signal));
  }
  listeners_[signal].push_back(listener);
}

void Signals::remove(int signal, Key listener) {
  std::vector<Key>& listeners = listeners_.at(signal);
  std::erase_if(listeners, [&](Key key) { return key.id == listener.id; });
  if (!listeners.empty()) return;
  stop_catching(signal);
  listeners_.erase(signal);
  if (listeners_.empty()) stop_ringing(bell_);
}

bool Signals::any_caught() const {
  return std::ranges::any_of(listeners_, [this](const auto& entry) {
    return arrivals[entry.first] != arrivals_seen_[entry.first];
  });
}

void Signals::collect(std::uint64_t first_new_id, std::deque<Key>& due) {
  for (const auto& [signal, listeners] : listeners_) {
    const unsigned count = arrivals[signal];
    if (count == arrivals_seen_[signal] || listeners.front().id >= first_new_id) continue;
    arrivals_seen_[signal] = count;
    for (const Key listener : listeners) {
      if (listener.id < first_new_id) due.push_back(listener);
    }
  }
}

}  // namespace fibloop::detail
