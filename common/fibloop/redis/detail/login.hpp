// Every connection starts here, whatever it is for.
#pragma once

#include <fibloop/redis/detail/server.hpp>
#include <fibloop/redis/detail/wire.hpp>

namespace fibloop::redis::detail {

/// Connects, logs in and chooses the database, or rejects with ConnectFailed.
Promise<std::unique_ptr<Wire>> open_wire(const Server& server, Use use);

}  // namespace fibloop::redis::detail
