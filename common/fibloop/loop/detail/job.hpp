// Something for the loop to run soon: a promise reaction, a task's turn, a stream's flush.
#pragma once

#include <fibloop/util/linked_list.hpp>

namespace fibloop::detail {

class Job : public Link<Job> {
 public:
  /// It has left the queue by then.
  virtual void run() = 0;
  /// Called instead of `run` when the loop ends first. The job must leave the queue.
  virtual void drop() = 0;

 protected:
  ~Job() = default;
};

}  // namespace fibloop::detail
