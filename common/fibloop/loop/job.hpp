// Two ways for a higher layer to hang an object on the loop without an allocation.
// Both leave the loop's list by themselves when they are destroyed.
#pragma once

#include <boost/intrusive/list.hpp>

namespace fibloop {

template <typename Item>
using Link =
    boost::intrusive::list_base_hook<boost::intrusive::tag<Item>,
                                     boost::intrusive::link_mode<boost::intrusive::auto_unlink>>;

/// A list of objects that derive from Link<Item>. It does not own them.
template <typename Item>
using LinkedList = boost::intrusive::list<Item, boost::intrusive::base_hook<Link<Item>>,
                                          boost::intrusive::constant_time_size<false>>;

/// Something to run soon: a promise reaction, a task's turn, a stream's flush.
class Job : public Link<Job> {
 public:
  virtual void run() = 0;
  /// Called instead of `run` when the loop is destroyed first.
  virtual void discard() {}

 protected:
  ~Job() = default;
};

/// Something that keeps itself alive while the loop runs, such as a suspended task.
class Resident : public Link<Resident> {
 public:
  /// The loop is being destroyed: let go of everything.
  virtual void evict() = 0;

 protected:
  ~Resident() = default;
};

}  // namespace fibloop
