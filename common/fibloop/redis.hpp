// A Redis client. Link fibloop::redis; see docs/reference/redis.md.
#pragma once

#include <fibloop/async.hpp>
#include <fibloop/redis/client.hpp>
