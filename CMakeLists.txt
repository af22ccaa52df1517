cmake_minimum_required(VERSION 3.22)
project(fibloop VERSION 0.3.0 DESCRIPTION "An event loop, built in stages" LANGUAGES CXX)

include(common/cmake/Settings.cmake)
add_subdirectory(common/fibloop)

# A project that takes fibloop through FetchContent or add_subdirectory gets the library alone.
if(NOT PROJECT_IS_TOP_LEVEL)
  return()
endif()

include(common/cmake/Embed.cmake)
include(common/cmake/PrecompiledHeaders.cmake)
add_subdirectory(common/service)
add_subdirectory(stage1_blocking)
add_subdirectory(stage2_generators)
add_subdirectory(stage3_select_scheduler)
add_subdirectory(stage4_fibers)
add_subdirectory(stage5_async_socket)
add_subdirectory(common/capstone)
add_subdirectory(common/fibbench)
add_subdirectory(common/databases)
add_subdirectory(common/bench)
add_subdirectory(docs/examples)
add_subdirectory(common/workshop) # After every program that an exercise copies.

enable_testing()
add_subdirectory(tests)
