// Shows what every task is doing, for when a program seems to hang.
#pragma once

#include <string>

#include <fibloop/loop/handle.hpp>

namespace fibloop {

/// A line for each task of this thread, oldest first:
///
///     task 3 (reader), started at main.cpp:12: has waited 4.2 s at main.cpp:15 for a timer
std::string dump_tasks();

/// Prints the dump to standard error whenever the signal comes, while the handle lasts. That is no
/// reason for the loop to keep going.
Handle dump_tasks_on(int signal);

}  // namespace fibloop

/// Prints the dump to standard error. It is for gdb: `call (void) fibloop_dump_tasks()`.
extern "C" void fibloop_dump_tasks();
