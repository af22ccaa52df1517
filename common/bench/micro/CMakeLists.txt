find_package(benchmark CONFIG QUIET)
find_package(boost_fiber CONFIG QUIET)
find_library(FIBLOOP_EV_LIBRARY ev)
if(NOT benchmark_FOUND OR NOT boost_fiber_FOUND OR NOT FIBLOOP_EV_LIBRARY OR NOT FIBLOOP_UV_LIBRARY)
  return()
endif()

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(fibloop_microbench EXCLUDE_FROM_ALL ${sources})
set_target_properties(fibloop_microbench PROPERTIES UNITY_BUILD ON)
target_compile_definitions(fibloop_microbench PRIVATE
  MICRO_DIR="${CMAKE_CURRENT_SOURCE_DIR}")
target_link_libraries(fibloop_microbench PRIVATE fibloop fibbench_load benchmark::benchmark
  Boost::fiber "${FIBLOOP_EV_LIBRARY}" "${FIBLOOP_UV_LIBRARY}")
