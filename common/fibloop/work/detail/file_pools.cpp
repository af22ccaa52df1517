#include <fibloop/work/detail/file_pools.hpp>

namespace fibloop::detail {

FilePools& FilePools::of_this_loop() {
  if (instance == nullptr) instance = new FilePools;
  return *instance;
}

FilePools::Lane& FilePools::lane_for(FileId pipe) {
  if (const auto found = lanes_.find(pipe); found != lanes_.end()) return found->second;
  const auto is_idle = [](const auto& entry) { return entry.second.patience.use_count() == 1; };
  std::erase_if(lanes_, is_idle);
  Lane& lane = lanes_[pipe];
  go_before_the_pools();
  return lane;
}

// The newest resource is the first to hear that the loop ends. A pool that heard of it before us
// would cancel the writes in its queue.
void FilePools::go_before_the_pools() {
  unlink();
  Scheduler::add(*this);
}

void FilePools::finish_writes() {
  pieces.block_until_idle();
  writer.block_until_idle();  // Before the lanes, since it hands writes on to them.
  for (auto& [pipe, lane] : lanes_) lane.patience->loop_is_ending = true;
  for (auto& [pipe, lane] : lanes_) lane.thread.block_until_idle();
}

void FilePools::stop_threads() {
  finish_writes();
  delete std::exchange(instance, nullptr);
}

}  // namespace fibloop::detail
