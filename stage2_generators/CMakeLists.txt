cmake_minimum_required(VERSION 3.22)
project(stage2_generators CXX)
include(../common/cmake/Stage.cmake)

add_executable(stage2_generators main.cpp demo.cpp)
target_link_libraries(stage2_generators PRIVATE fibloop_service)
