// For tests that weigh a program's memory.
#pragma once

#include <fibbench/driver/process.hpp>

namespace support {

/// AddressSanitizer would otherwise hold on to freed memory and to the frames of calls that have
/// returned, which looks like growth. In any other build this changes nothing.
inline bench::Launch to_be_weighed(bench::Launch launch) {
  launch.command.insert(launch.command.begin(),
                        {"env",
                         "ASAN_OPTIONS=quarantine_size_mb=0:thread_local_quarantine_size_kb=0:"
                         "detect_stack_use_after_return=0"});
  return launch;
}

}  // namespace support
