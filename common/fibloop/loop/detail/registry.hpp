// The callbacks that wait for something: timers, watchers and signal listeners.
#pragma once

#include <cstdint>
#include <utility>
#include <vector>

#include <fibloop/loop/clock.hpp>
#include <fibloop/util/function.hpp>

namespace fibloop {

using Callback = Function<void()>;

namespace detail {

/// Names a registration. Slots are reused but ids are not, so a stale key finds nothing: that is
/// why a socket never gets an event meant for an earlier one with the same number.
struct Key {
  std::uint64_t id = 0;
  std::uint32_t slot = 0;
};

enum class Source : std::uint8_t {
  timer,
  reader,
  writer,
  error_watcher,
  signal,
  keep_alive,
  clock_hold
};

/// What a callback waits for. Its Source says which member holds.
union Subject {
  Duration interval{};      // Of a timer. Zero if it fires only once.
  int descriptor;           // Of a watcher.
  int signal;               // Of a signal listener.
  std::uint32_t next_free;  // Of a slot that is not in use.
};

struct Registration {
  Callback callback;
  Subject subject;
  std::uint64_t id : 56 = 0;  // Zero while the slot is free.
  Source source : 7 = Source::timer;
  bool background : 1 = false;
};

class Registry {
 public:
  [[gnu::always_inline]] Key add(std::uint64_t id, Source source, Subject subject,
                                 Callback&& callback) {
    if (first_free_ == no_slot) add_free_slot();
    const std::uint32_t slot = first_free_;
    Registration& entry = slots_[slot];
    first_free_ = entry.subject.next_free;
    std::construct_at(&entry.callback, std::move(callback));  // A free slot's is empty.
    entry.subject = subject;
    entry.id = id;
    entry.source = source;
    entry.background = false;
    ++foreground_;
    return {id, slot};
  }

  /// The pointer lasts until the next `add`.
  Registration* find(Key key) {
    const bool live = key.id != 0 && key.slot < slots_.size() && slots_[key.slot].id == key.id;
    return live ? &slots_[key.slot] : nullptr;
  }

  Key key_at(std::uint32_t slot) const { return {slots_[slot].id, slot}; }
  std::uint32_t slot_count() const { return slots_.size(); }

  /// Hands the callback back, because destroying it may well add or remove others.
  Callback remove(Key live) {
    Registration& entry = slots_[live.slot];
    if (!entry.background) --foreground_;
    entry.id = 0;
    entry.subject = {.next_free = first_free_};
    first_free_ = live.slot;
    return std::move(entry.callback);
  }

  void set_background(Registration& entry, bool background) {
    foreground_ += static_cast<int>(entry.background) - static_cast<int>(background);
    entry.background = background;
  }

  bool has_foreground() const { return foreground_ > 0; }

 private:
  static constexpr std::uint32_t no_slot = -1;

  [[gnu::cold]] void add_free_slot() {
    first_free_ = slot_count();
    slots_.emplace_back().subject = {.next_free = no_slot};
  }

  std::vector<Registration> slots_;
  std::uint32_t first_free_ = no_slot;
  std::int64_t foreground_ = 0;
};

}  // namespace detail
}  // namespace fibloop
