cmake_minimum_required(VERSION 3.22)
project(stage1_blocking CXX)
include(../common/cmake/Stage.cmake)

add_executable(stage1_blocking main.cpp)
target_link_libraries(stage1_blocking PRIVATE fibloop_service)
