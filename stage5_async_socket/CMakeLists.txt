cmake_minimum_required(VERSION 3.22)
project(stage5_async_socket CXX)
include(../common/cmake/Stage.cmake)

add_executable(stage5_async_socket main.cpp)
target_link_libraries(stage5_async_socket PRIVATE fibloop_service)
