find_package(Threads REQUIRED)

add_subdirectory(stage6_timers)
add_subdirectory(stage7_promises)
add_subdirectory(stage8_streams)
add_subdirectory(stage9_workers)
add_subdirectory(stage10_cancellation)
add_subdirectory(traps)
add_subdirectory(tutor)
add_subdirectory(exercises)

# Chapter 0 has its reader compile this by hand. The target is for the warnings and the linter.
add_executable(raw_server EXCLUDE_FROM_ALL raw_server.cpp)
