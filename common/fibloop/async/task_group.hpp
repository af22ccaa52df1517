// Tasks that end together, so that none is left running after the code that started it.
#pragma once

#include <fibloop/async/spawn.hpp>

namespace fibloop {

/// A Promise that may be dropped without a word, because the group waits for it.
template <typename T>
class ChildPromise : public Promise<T> {
 public:
  ChildPromise() = default;
  ChildPromise(Promise<T> promise) : Promise<T>(std::move(promise)) {}
};

template <typename Body>
Promise<> task_group(Body body, SourceLine start = SourceLine::here());

class TaskGroup {
 public:
  /// Starts a child, as `fibloop::spawn` does. Children may spawn more.
  template <typename Body>
  ChildPromise<detail::TaskResult<Body>> spawn(Body body, TaskOptions options,
                                               SourceLine start = SourceLine::here()) {
    whole_.thread().require("a TaskGroup");
    auto child = fibloop::spawn(std::move(body), std::move(options), start);
    add(detail::state_of(child));
    return child;
  }

  template <typename Body>
  auto spawn(Body body, std::string name = {}, SourceLine start = SourceLine::here()) {
    return spawn(std::move(body), TaskOptions{.name = std::move(name)}, start);
  }

  /// Cancels every child, present and future. That is no failure of the group.
  void cancel();

 private:
  template <typename Body>
  friend Promise<> task_group(Body body, SourceLine start);
  class Whole;

  /// Waits for one child without taking its value, which is for whoever holds the child's promise.
  class Member final : public detail::StateBase, public Link<Member> {
   public:
    Member(TaskGroup& group, detail::Ref<StateBase> child);
    void cancel_child() { child_->cancel(); }

   private:
    void resume() override;
    void handle_drop() override { resume(); }

    detail::Ref<StateBase> whole_;
    detail::Ref<StateBase> child_;
  };

  explicit TaskGroup(detail::StateBase& whole) : whole_(whole) {}
  static Promise<> start(Function<void(TaskGroup&)> spawn_first_child);
  void add(detail::Ref<detail::StateBase> child);

  detail::StateBase& whole_;
  LinkedList<Member> members_;
  bool cancelled_ = false;
};

/// Runs `body(group)` as the group's first child, a fiber or a coroutine. The promise settles when
/// every child has ended. The first failure cancels the others, and is what it rejects with.
/// Children may use the local variables of the code that awaits it, but not those of `body`.
template <typename Body>
Promise<> task_group(Body body, SourceLine start) {
  return TaskGroup::start([body = std::move(body), start](TaskGroup& group) mutable {
    group.spawn([&] { return body(group); }, "", start);
  });
}

}  // namespace fibloop
