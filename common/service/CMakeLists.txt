find_package(CLI11 2 REQUIRED)

add_library(fibloop_service STATIC
  command_line.cpp fibonacci.cpp listener.cpp log.cpp request.cpp request_parser.cpp startup.cpp)
target_link_libraries(fibloop_service PUBLIC fibloop_base PRIVATE CLI11::CLI11)
# It runs once and is the slowest file to compile.
set_source_files_properties(command_line.cpp PROPERTIES COMPILE_OPTIONS -O0
                                                        SKIP_UNITY_BUILD_INCLUSION ON)
