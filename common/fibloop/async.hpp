// The whole async layer, with the loop below it.
#pragma once

#include <fibloop/async/channel.hpp>
#include <fibloop/async/combinators.hpp>
#include <fibloop/async/event.hpp>
#include <fibloop/async/events.hpp>
#include <fibloop/async/operation_queue.hpp>
#include <fibloop/async/run.hpp>
#include <fibloop/async/semaphore.hpp>
#include <fibloop/async/spawn.hpp>
#include <fibloop/async/task_dump.hpp>
#include <fibloop/async/task_group.hpp>
#include <fibloop/async/wait_group.hpp>
