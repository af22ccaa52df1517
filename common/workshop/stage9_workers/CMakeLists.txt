cmake_minimum_required(VERSION 3.22)
project(stage9_workers CXX)
include(../../cmake/Stage.cmake)
find_package(Threads REQUIRED)

add_executable(stage9_workers main.cpp)
target_include_directories(stage9_workers PRIVATE ../stage8_streams ../stage7_promises ../stage6_timers)
target_link_libraries(stage9_workers PRIVATE fibloop_service Threads::Threads)
