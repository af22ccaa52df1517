// The loop's waiting area: who watches which descriptor, and the sleep until one is ready.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <span>

#include <fibloop/loop/backend.hpp>
#include <fibloop/loop/clock.hpp>
#include <fibloop/loop/detail/registry.hpp>
#include <fibloop/loop/detail/spinner.hpp>
#include <fibloop/os/descriptor.hpp>

namespace fibloop::detail {

class Poller {
 public:
  /// `bell` is an eventfd that ends a sleep when another thread or a signal handler writes to it.
  Poller(std::string_view backend, bool spin, int bell);

  /// `source` is one of the three kinds of watcher. Throws std::logic_error if the descriptor has
  /// one of that kind already.
  void add(int descriptor, Source source, std::uint32_t slot);
  void remove(int descriptor, Source source);

  /// The watcher's slot in the registry.
  std::optional<std::uint32_t> find(int descriptor, Source source) const {
    const std::uint32_t slot = slots_[descriptor][column(source)];
    return slot == none ? std::nullopt : std::optional(slot);
  }

  /// In the child of a fork: watches the same descriptors, but apart from the parent.
  void reopen();

  /// What is ready now. The result lasts until the next `poll` or `sleep`.
  std::span<const Readiness> poll();
  /// Like `poll`, but first waits until something is ready, the bell rings or the deadline passes.
  std::span<const Readiness> sleep(std::optional<TimePoint> deadline);

  std::size_t watcher_count() const { return watcher_count_; }
  int ceiling() const { return backend_->ceiling(); }

 private:
  static constexpr std::uint32_t none = -1;

  static int column(Source source) {
    return static_cast<int>(source) - static_cast<int>(Source::reader);
  }

  void watch_alarm_and_bell();
  Interest interest_in(int descriptor) const;
  void set_alarm(TimePoint deadline);
  bool collect(bool sleep);

  os::Descriptor alarm_;  // A timerfd, which gives every backend timeouts finer than a millisecond.
  TimePoint alarm_time_ = TimePoint::max();
  int bell_;
  std::unique_ptr<Backend> backend_;
  Spinner spinner_;
  std::vector<std::array<std::uint32_t, 3>> slots_;  // By descriptor, then kind of watcher.
  std::map<int, Interest> always_ready_;
  std::vector<Readiness> ready_;
  std::size_t watcher_count_ = 0;
};

}  // namespace fibloop::detail
