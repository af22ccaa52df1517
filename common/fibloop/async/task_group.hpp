// Tasks that end together, so that none is left running after the code that started it.
#pragma once

#include <fibloop/async/spawn.hpp>

namespace fibloop {

class TaskGroup {
 public:
  /// Starts a child, as `fibloop::spawn` does. Children may spawn more.
  template <typename Body>
  auto spawn(Body body, std::string name = "") {
    auto child = fibloop::spawn(std::move(body), std::move(name));
    adopt(decltype(child)(child).release());
    return child;
  }

  /// Cancels every child, present and future. That is no failure of the group.
  void cancel();

 private:
  friend Promise<> run_task_group(Function<void(TaskGroup&)> start);

  /// Waits for one child without taking its value, which is for whoever holds the child's promise.
  class Member final : public detail::Core, public Link<Member> {
   public:
    Member(TaskGroup& group, detail::Ref<Core> child) : group_(group), child_(std::move(child)) {}
    void cancel_child() { child_->cancel(); }

   private:
    void resume() override;

    TaskGroup& group_;
    detail::Ref<Core> child_;
  };

  TaskGroup() = default;
  void adopt(detail::Ref<detail::Core> child);
  void fail(const std::exception_ptr& error);

  LinkedList<Member> members_;
  std::optional<Deferred<>> emptied_;
  std::exception_ptr failure_;
  bool cancelled_ = false;
};

Promise<> run_task_group(Function<void(TaskGroup&)> start);

/// Runs `body(group)` as the group's first child, a fiber or a coroutine. The promise settles when
/// every child has ended. The first failure cancels the others, and is what it rejects with.
/// Children may use the local variables of the code that awaits it, but not those of `body`.
template <typename Body>
Promise<> task_group(Body body) {
  return run_task_group([body = std::move(body)](TaskGroup& group) mutable {
    group.spawn([&] { return body(group); });
  });
}

}  // namespace fibloop
