cmake_minimum_required(VERSION 3.22)
project(stage3_select_scheduler CXX)
include(../common/cmake/Stage.cmake)

add_executable(stage3_select_scheduler main.cpp)
target_link_libraries(stage3_select_scheduler PRIVATE fibloop_service)
