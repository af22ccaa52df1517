// The whole async layer, with the loop below it.
#pragma once

#include <fibloop/async/combinators.hpp>
#include <fibloop/async/events.hpp>
#include <fibloop/async/spawn.hpp>
#include <fibloop/async/task_group.hpp>
