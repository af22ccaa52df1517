cmake_minimum_required(VERSION 3.22)
project(stage8_streams CXX)
include(../../cmake/Stage.cmake)

add_executable(stage8_streams main.cpp)
target_include_directories(stage8_streams PRIVATE ../stage7_promises ../stage6_timers)
target_link_libraries(stage8_streams PRIVATE fibloop_service)
