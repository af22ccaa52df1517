// What coroutines and fibers share: a name, a turn on the thread, and a way to pause.
#pragma once

#include <string>

#include <fibloop/async/state.hpp>
#include <fibloop/os/scope_exit.hpp>

namespace fibloop::detail {

class Task : public Resident {
 public:
  /// The task that is running, or null in a plain callback and outside the loop.
  static Task* current() { return running; }

  /// "task 3 (name), task 5", for every task that has not ended.
  static std::string list_all();

  /// Returns true if the task may go on at once, because `source` has settled. Otherwise it must
  /// pause. Either way `core().end_wait` gives the outcome.
  bool begin_wait(Ref<Core> source) {
    if (Loop::current().closing()) throw Cancelled();
    if (!source->pending() && Loop::current().spend_budget()) {
      core_.skip_wait(std::move(source));
      return true;
    }
    trace::emit(trace::Kind::waits, id_, "for a promise");
    core_.wait_for(std::move(source));
    return false;
  }

  /// The task must pause next, and call `end_yield` when it is back.
  void begin_yield() {
    trace::yields(id_);
    core_.wait_for_turn();
  }
  void end_yield() {
    if (core_.take_cancellation()) throw Cancelled();
  }

  trace::TaskId id() const { return id_; }
  Core& core() { return core_; }

 protected:
  Task(Core& core, std::string name, bool is_fiber);
  ~Task() = default;

  /// Calls `body` as this task.
  template <typename Body>
  [[gnu::always_inline]] void take_turn(Body body) {
    const Activity activity(name_.empty() ? "an unnamed task" : std::string_view(name_), id_);
    const os::ScopeExit restore([outer = std::exchange(running, this)] { running = outer; });
    body();
  }

  void finish() {
    Resident::unlink();
    trace::ends(id_);
  }

 private:
  friend class FiberTask;

  void evict() final { core_.give_up(); }

  static inline constinit thread_local Task* running = nullptr;

  Core& core_;
  std::string name_;
  trace::TaskId id_ = Loop::next_id();
  bool is_fiber_;
};

}  // namespace fibloop::detail
