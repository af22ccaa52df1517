cmake_minimum_required(VERSION 3.22)
project(stage10_cancellation CXX)
include(../../cmake/Stage.cmake)
find_package(Threads REQUIRED)

add_executable(stage10_cancellation main.cpp)
# This folder comes first, since three of its files take the place of earlier ones.
target_include_directories(stage10_cancellation PRIVATE
  . ../stage9_workers ../stage8_streams ../stage7_promises ../stage6_timers)
target_link_libraries(stage10_cancellation PRIVATE fibloop_service Threads::Threads)
