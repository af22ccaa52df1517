#include <fibloop/loop/activity.hpp>

#include <fibloop/loop/detail/stall_detector.hpp>

namespace fibloop {

void Activity::announce(bool to_trace) const {
  if (detector != nullptr) detector->work_on(name_);
  if (to_trace && lane_ != trace::scheduler) trace::runs(lane_);
}

}  // namespace fibloop
