// Cancelling a blocking pop. Just to close its connection would lose an item that is on its way.
#pragma once

#include <fibloop/redis/channel.hpp>

namespace fibloop::redis::detail {

/// Settles as `reply` does, which waits on `own`. If cancelled, it has the server end the wait,
/// through `shared`, and puts back what the server had taken by then.
Promise<Reply> lossless_pop(Promise<Reply> reply, Kind kind, Channel* own,
                            std::weak_ptr<Channel> shared);

}  // namespace fibloop::redis::detail
