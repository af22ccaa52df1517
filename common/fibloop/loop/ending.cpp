// How a loop ends without losing anything: when it is destroyed, when `fibloop::run` returns, and
// when the process exits.

#include <vector>

#include <fibloop/loop/loop.hpp>

namespace fibloop {

using detail::Key;
using detail::Resource;

void Loop::end() {
  closing_ = true;
  drop_everything();
  send_remaining_output();
  drop_everything();  // The handlers that waited for that output, for one.
  closing_ = false;
}

// `exit` destroys no local variables, and may be called by a task, which could not unwind itself.
// So tasks and callbacks are left as they are. Only the output is seen to, as `exit` does for
// printf's.
void Loop::end_at_exit() {
  closing_ = true;
  // The callbacks leave the loop, but are never destroyed: that would run the user's destructors.
  thread_local auto* const volatile left_behind = new std::vector<Callback>;
  for (std::uint32_t slot = 0; slot < registry_.slot_count(); ++slot) {
    left_behind->push_back(remove(registry_.key_at(slot)));
  }
  while (!due_flushes_.empty()) due_flushes_.front().drop();
  while (!flushes_.empty()) flushes_.front().drop();
  send_remaining_output();
}

// Whatever is dropped may add more as it goes: a destructor may start a timer or write a file.
void Loop::drop_everything() {
  bool dropped_something = true;
  while (dropped_something) {
    has_new_resources_ = false;
    for_each_resource([](Resource& resource) { resource.stop_threads(); });
    for_each_resource([](Resource& resource) { resource.unwind(); });
    const bool dropped_callbacks = drop_callbacks();
    const bool dropped_jobs = drop_jobs();
    dropped_something = dropped_callbacks || dropped_jobs || has_new_resources_;
  }
}

bool Loop::drop_callbacks() {
  mailbox_->deliver_to(deferred_);
  bool found_any = !deferred_.empty() || error_handler_;
  std::exchange(deferred_, {}).clear();
  error_handler_ = nullptr;
  due_listeners_.clear();
  for (std::uint32_t slot = 0; slot < registry_.slot_count(); ++slot) {
    const Key key = registry_.key_at(slot);
    if (registry_.find(key) != nullptr) found_any = true;
    remove(key);
  }
  return found_any;
}

bool Loop::drop_jobs() {
  bool found_any = false;
  for (LinkedList<detail::Job>* jobs : {&reactions_, &flushes_, &due_flushes_}) {
    while (!jobs->empty()) {
      jobs->front().drop();
      found_any = true;
    }
  }
  return found_any;
}

// No reaction runs while `closing_`. It is the streams that are waited for, and not the watchers,
// since closing a stream may make something else add one.
void Loop::send_remaining_output() {
  for_each_resource([](Resource& resource) { resource.send_output(); });
  stopping_ = false;
  LinkedList<Resource> unfinished(std::move(resources_));
  done_ = [&] {
    while (!unfinished.empty() && !unfinished.front().is_sending()) {
      resources_.splice(resources_.end(), unfinished, unfinished.begin());
    }
    return unfinished.empty();
  };
  while (has_queued_work() || (!done_() && has_work())) {
    first_new_id_ = last_id + 1;
    run_reactions();
    run_timers();
    run_watchers(poll());
  }
  resources_.splice(resources_.end(), unfinished);
}

// Newest first, so that children go before the parents that they refer to.
void Loop::for_each_resource(Function<void(Resource&)> step) {
  LinkedList<Resource> unvisited(std::move(resources_));
  while (!unvisited.empty()) {
    Resource& newest = unvisited.back();
    unvisited.pop_back();
    resources_.push_front(newest);
    step(newest);
  }
}

}  // namespace fibloop
