find_package(CLI11 2 REQUIRED)

add_library(fibloop_service STATIC
  command_line.cpp fibonacci.cpp listener.cpp log.cpp narration.cpp request.cpp
  request_parser.cpp startup.cpp)
target_link_libraries(fibloop_service PUBLIC fibloop_base PRIVATE CLI11::CLI11)
set_target_properties(fibloop_service PROPERTIES UNITY_BUILD ON)
set_source_files_properties(command_line.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
# command_line.cpp is the slowest file to compile, so it gets -O1. With -O0, the linker could pick its
# unoptimised std::string code for the whole program.
set_source_files_properties(command_line.cpp PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-O1>)
# A heavy request would take several times as long in a debug build, and the tests wait for many.
set_source_files_properties(fibonacci.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON
                                                     COMPILE_OPTIONS $<$<CONFIG:Debug>:-O2>)
