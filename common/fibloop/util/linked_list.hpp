// A list that needs no allocation, and that its items leave by themselves when they are destroyed.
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

}  // namespace fibloop
