// What --narrate and --trace add to the library's one hook: its two listeners, and the timers and
// workers of the stages, which have no runtime to report them.
#pragma once

#include <chrono>
#include <functional>
#include <string>

namespace service {

/// From now on, this thread's events go to standard error if `narrate`, and to the file if it has
/// a name. Throws std::runtime_error if that cannot be written.
void start_narration(bool narrate, const std::string& trace_file);

/// Tells that a timer is set. Returns its callback, which now also tells that the timer fires.
std::function<void()> traced_timer(std::chrono::nanoseconds delay, std::function<void()> callback);

/// While it lives, the calling thread is shown as a worker that computes fibonacci(n). On the
/// loop's own thread it does nothing.
class TracedJob {
 public:
  explicit TracedJob(int n);
  TracedJob(const TracedJob&) = delete;
  TracedJob& operator=(const TracedJob&) = delete;
  ~TracedJob();

  void gives_up() const;
};

}  // namespace service
