#include <fibloop/loop/detail/poller.hpp>

#include <sys/eventfd.h>
#include <sys/timerfd.h>

#include <stdexcept>

#include <fmt/format.h>

#include <fibloop/loop/detail/explorer.hpp>
#include <fibloop/os/error.hpp>

namespace fibloop::detail {
namespace {

os::Descriptor make_alarm() {
  return os::Descriptor(os::checked(::timerfd_create(CLOCK_MONOTONIC, TFD_NONBLOCK | TFD_CLOEXEC),
                                    "create the loop's alarm"));
}

}  // namespace

Poller::Poller(std::string_view backend, bool spin, int bell)
    : alarm_(make_alarm()), bell_(bell), backend_(make_backend(backend)), spinner_(spin) {
  watch_alarm_and_bell();
}

void Poller::watch_alarm_and_bell() {
  backend_->update(alarm_.number(), {}, {.read = true});
  backend_->update(bell_, {}, {.read = true});
}

void Poller::reopen() {
  backend_->reopen();
  backend_->update(alarm_.number(), {.read = true}, {});
  backend_->update(bell_, {.read = true}, {});
  alarm_ = {};  // First, in case no other descriptor is free.
  alarm_ = make_alarm();
  alarm_time_ = TimePoint::max();
  watch_alarm_and_bell();
  for (int descriptor = 0; descriptor < std::ssize(slots_); ++descriptor) {
    const Interest interest = interest_in(descriptor);
    if (!interest.any() || always_ready_.contains(descriptor)) continue;
    backend_->update(descriptor, interest, {});
    backend_->update(descriptor, {}, interest);
  }
}

void Poller::add(int descriptor, Source source, std::uint32_t slot) {
  if (descriptor < 0) throw std::invalid_argument("cannot watch a descriptor that is not open");
  const Interest before = interest_in(descriptor);
  Interest after = before;
  bool& wanted = *std::array{&after.read, &after.write, &after.error}[column(source)];
  if (wanted) {
    const char* const kind = std::array{"a read", "a write", "an error"}[column(source)];
    throw std::logic_error(fmt::format(
        "descriptor {} has {} watcher already, and may have only one", descriptor, kind));
  }
  wanted = true;
  if (always_ready_.contains(descriptor) || !backend_->update(descriptor, before, after)) {
    always_ready_[descriptor] = after;
  }
  if (descriptor >= std::ssize(slots_)) slots_.resize(descriptor + 1, {none, none, none});
  slots_[descriptor][column(source)] = slot;
  ++watcher_count_;
}

void Poller::remove(int descriptor, Source source) {
  const Interest before = interest_in(descriptor);
  slots_[descriptor][column(source)] = none;
  --watcher_count_;
  const Interest after = interest_in(descriptor);
  if (always_ready_.erase(descriptor) == 0) {
    backend_->update(descriptor, before, after);
  } else if (after.any()) {
    always_ready_[descriptor] = after;
  }
}

Interest Poller::interest_in(int descriptor) const {
  if (descriptor >= std::ssize(slots_)) return {};
  return {.read = find(descriptor, Source::reader).has_value(),
          .write = find(descriptor, Source::writer).has_value(),
          .error = find(descriptor, Source::error_watcher).has_value()};
}

std::span<const Readiness> Poller::poll() {
  if (watcher_count_ == 0) return {};
  collect(false);
  return ready_;
}

std::span<const Readiness> Poller::sleep(std::optional<TimePoint> deadline) {
  if (!always_ready_.empty()) return poll();
  // An alarm that is set too early only costs an empty tick, which is cheaper than moving it often.
  if (deadline && *deadline < alarm_time_) set_alarm(*deadline);
  spinner_.wait([this](bool sleep) { return collect(sleep); });
  return ready_;
}

void Poller::set_alarm(TimePoint deadline) {
  const Duration time = deadline.time_since_epoch();
  const itimerspec once{.it_value = {.tv_sec = time / std::chrono::seconds(1),
                                     .tv_nsec = (time % std::chrono::seconds(1)).count()}};
  os::checked(::timerfd_settime(alarm_.number(), TFD_TIMER_ABSTIME, &once, nullptr),
              "set the loop's alarm");
  alarm_time_ = deadline;
}

bool Poller::collect(bool sleep) {
  ready_.clear();
  backend_->poll(sleep, ready_);
  for (const auto& [descriptor, interest] : always_ready_) ready_.push_back({descriptor, interest});
  const bool woken = !ready_.empty();
  for (std::size_t left = ready_.size(); Explorer::active != nullptr && left > 1; --left) {
    std::swap(ready_[left - 1], ready_[Explorer::active->pick(left)]);
  }

  // The alarm and the bell have done their job by waking us; reading their counters resets them.
  std::erase_if(ready_, [this](const Readiness& event) {
    if (event.descriptor != alarm_.number() && event.descriptor != bell_) return false;
    if (event.descriptor == alarm_.number()) alarm_time_ = TimePoint::max();
    eventfd_t count = 0;
    ::eventfd_read(event.descriptor, &count);
    return true;
  });
  return woken;
}

}  // namespace fibloop::detail
