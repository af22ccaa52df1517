cmake_minimum_required(VERSION 3.22)
project(stage7_promises CXX)
include(../../cmake/Stage.cmake)

add_executable(stage7_promises main.cpp)
target_include_directories(stage7_promises PRIVATE ../stage6_timers)
target_link_libraries(stage7_promises PRIVATE fibloop_service)
