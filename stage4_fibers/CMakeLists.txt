cmake_minimum_required(VERSION 3.22)
project(stage4_fibers CXX)
include(../common/cmake/Stage.cmake)

add_executable(stage4_fibers main.cpp)
target_link_libraries(stage4_fibers PRIVATE fibloop_service)
