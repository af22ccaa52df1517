cmake_minimum_required(VERSION 3.22)
project(stage6_timers CXX)
include(../../cmake/Stage.cmake)

add_executable(stage6_timers main.cpp)
target_link_libraries(stage6_timers PRIVATE fibloop_service)
