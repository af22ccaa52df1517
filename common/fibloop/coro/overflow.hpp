// Explains a fiber's stack overflow, which would otherwise be a bare segmentation fault.
#pragma once

namespace fibloop::detail {

/// From now on, an overflow on this thread prints the task and the remedy. The fault then takes its
/// usual course: a core dump, a debugger, or the handler that the program had set before.
void explain_stack_overflows();

}  // namespace fibloop::detail
