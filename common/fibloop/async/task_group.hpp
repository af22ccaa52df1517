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
  template <std::invocable Body, std::convertible_to<std::string> Name = std::string>
  auto spawn(Body body, Name name = {}, SourceLine start = SourceLine::here()) {
    return spawn_child(std::move(body), std::move(name), /*stack_size=*/0, start);
  }

  template <typename Body>
  auto spawn(Body body, TaskOptions options, SourceLine start = SourceLine::here()) {
    return spawn_child(std::move(body), std::move(options.name), options.stack_size, start);
  }

  /// Makes a child of work that has begun, such as a coroutine: `group.spawn(serve(client))`.
  template <typename T>
  ChildPromise<T> spawn(Promise<T> work) {
    whole_.thread().require("a TaskGroup");
    add(detail::state_of(work).get());
    return work;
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
    Member(TaskGroup& group, StateBase* child) : group_(group), child_(child) {}
    void cancel_child() { child_->cancel(); }

   private:
    void resume() override;
    void handle_drop() override { resume(); }
    bool needs_source() const override { return false; }

    TaskGroup& group_;
    detail::Ref<StateBase> child_;
  };

  template <typename Body, typename T = detail::TaskResult<Body>>
  ChildPromise<T> spawn_child(Body body, std::string&& name, std::size_t stack_size,
                              SourceLine start) {
    whole_.thread().require("a TaskGroup");
    auto* const child = detail::start_task(std::move(body), std::move(name), stack_size, start);
    add(child);
    return Promise<T>(child);
  }

  explicit TaskGroup(detail::StateBase& whole) : whole_(whole) {}
  static Promise<> start(Function<void(TaskGroup&)> spawn_first_child);
  void add(detail::StateBase* child);

  detail::StateBase& whole_;
  LinkedList<Member> members_;
  bool cancelled_ = false;
};

/// Runs `body(group)` as the group's first child, a fiber or a coroutine. The promise settles when
/// every child has ended. The first failure cancels the others, and is what it rejects with.
/// Later ones are logged.
/// Children may use the local variables of the code that awaits it, but not those of `body`.
template <typename Body>
Promise<> task_group(Body body, SourceLine start) {
  return TaskGroup::start([body = std::move(body), start](TaskGroup& group) mutable {
    group.spawn([&] { return body(group); }, "", start);
  });
}

}  // namespace fibloop
