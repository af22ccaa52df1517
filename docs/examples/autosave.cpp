// An editor that saves when the typing pauses, and now and then if it never does. On a virtual
// clock, its ten minutes pass at once and every time is exact.

#include <fmt/format.h>

#include <fibloop/loop/loop.hpp>

using namespace fibloop;
using namespace std::chrono_literals;

/// Saves 2 s after the last edit, but at most 5 s after the first unsaved one.
class Document {
 public:
  void edit() {
    ++unsaved_;
    schedule_save();
  }

 private:
  void schedule_save() {
    pause_ = loop_.after(2s, [this] { save(); });  // Assigning cancels the timer before it.
    if (!deadline_.active()) deadline_ = loop_.after(5s, [this] { save(); });
  }

  void cancel_timers() {
    pause_.cancel();
    deadline_.cancel();
  }

  void save() {
    cancel_timers();
    const auto time = (loop_.now() - TimePoint()) / 1s;
    fmt::print("{} s: saved {} edits\n", time, std::exchange(unsaved_, 0));
  }

  Loop& loop_ = Loop::current();
  int unsaved_ = 0;
  Handle pause_;
  Handle deadline_;
};

int main() {
  VirtualClock clock;
  Loop loop({.clock = &clock});
  Document document;

  // A short burst of typing, and much later a long one.
  for (const auto time : {0s, 1s, 600s, 601s, 602s, 603s, 604s, 605s, 606s}) {
    loop.after(time, [&] { document.edit(); }).detach();
  }
  loop.run();
}
