// SQL on PostgreSQL, MariaDB and MySQL. Link fibloop::sql; see docs/reference/sql.md.
#pragma once

#include <fibloop/async.hpp>
#include <fibloop/sql/pool.hpp>
#include <fibloop/work/thread_pool.hpp>  // For QueueFull and PoolClosed.
