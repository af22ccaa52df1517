// Cancelling a command that takes an item. Just to drop its reply would lose the item.
#pragma once

#include <fibloop/redis/detail/connection_manager.hpp>

namespace fibloop::redis::detail {

struct TakingCommand {
  Promise<Reply> reply;
  Kind kind;
  ConnectionManager* sent_on;  ///< It lasts as long as `shared`.
  std::weak_ptr<ConnectionManager> shared;
};

/// Settles as the command's reply does. If it is cancelled, it has the server end any wait. What
/// the server had taken by then is delivered.
Promise<Reply> call_off_if_cancelled(TakingCommand command);

}  // namespace fibloop::redis::detail
