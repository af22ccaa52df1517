// Shows timers, watchers and signal listeners in a trace, each as a lane of its own, like a task.
#pragma once

#include <string_view>

#include <fibloop/loop/clock.hpp>
#include <fibloop/loop/detail/registry.hpp>

namespace fibloop::detail {

/// "a timer", and so on.
constexpr std::string_view describe(Source source) {
  if (source == Source::timer) return "a timer";
  return source == Source::signal ? "a signal listener" : "a watcher";
}

/// `delay` is for a timer.
void narrate_added(const Registration& entry, Duration delay = {});
/// `kept` is null if the callback will not run again.
void narrate_turn_end(std::uint64_t id, const Registration* kept);

}  // namespace fibloop::detail
