#include <fibloop/async/task.hpp>

namespace fibloop::detail {

Task::Task(Core& core, std::string name, bool is_fiber)
    : core_(core), name_(std::move(name)), is_fiber_(is_fiber) {
  Loop::current().residents().push_back(*this);
  trace::spawned(id_, name_);
}

std::string Task::list_all() {
  std::string list;
  for (const Resident& resident : Loop::current().residents()) {
    const auto* const task = dynamic_cast<const Task*>(&resident);
    if (task == nullptr) continue;
    list += fmt::format("{}task {}", list.empty() ? "" : ", ", task->id_);
    if (!task->name_.empty()) list += fmt::format(" ({})", task->name_);
  }
  return list.empty() ? "none" : list;
}

}  // namespace fibloop::detail
